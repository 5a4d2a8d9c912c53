# Every plan waits for an Approval (approval.yaml), and then for working hours in Berlin.
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: reviewed
spec:
  forProvider:
    approvalPolicy: Manual
    driftPolicy: Report
    schedule: "CRON_TZ=Europe/Berlin 0 6 * * *"
    applyWindows:
      - {start: "0 9 * * 1-4", duration: 7h, timeZone: Europe/Berlin}
    timeout: 30m
    source: Inline
    module: |
      resource "terraform_data" "release" {
        input = "v1"
      }
