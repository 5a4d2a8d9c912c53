# Closes the clouds' metadata services to the pods of runs, and those pods to all callers. It is what
# the chart makes. Apply it in each namespace that has Jobs and is not in jobs.networkPolicy.namespaces.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: provider-iac-jobs
spec:
  podSelector:
    matchExpressions:
      - {key: iac.crossplane.io/job, operator: Exists}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        # Some network plugins match no pod by its address.
        - namespaceSelector: {}
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [169.254.0.0/16, 168.63.129.16/32, 100.100.100.200/32]
        - ipBlock:
            cidr: "::/0"
            except: ["fe80::/10", "fd00:ec2::/32", "fd20:ce::254/128"]
    # A node's DNS cache has a link-local address.
    - ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
