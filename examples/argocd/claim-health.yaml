# A merge patch for argocd-cm. Argo CD has no check for a group of your own, so no sync wave would
# wait for a claim. The script suits any claim or composite that has its Workspace's phase and message.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.platform.example.com_Bucket: &health |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, synced = conditions.Ready or {}, conditions.Synced or {}

    if (obj.metadata.annotations or {})["crossplane.io/paused"] == "true" then
      return { status = "Suspended", message = "Paused." }
    end
    -- Older versions of Crossplane record no generation.
    if (synced.observedGeneration or obj.metadata.generation) ~= obj.metadata.generation or synced.reason == "ReconcilePaused" then
      return { status = "Progressing", message = "Waiting for Crossplane to see the change." }
    end
    if synced.status == "False" then
      return { status = "Degraded", message = synced.message }
    end

    local codes = { Blocked = "Degraded", Failed = "Degraded", AwaitingApproval = "Suspended", Drifted = "Suspended" }
    if ready.status == "True" then
      codes.Ready = "Healthy"
    end
    local phase, message = status.phase or "Pending", status.message or ""
    return { status = codes[phase] or "Progressing", message = message ~= "" and message or phase }
  resource.customizations.health.platform.example.com_AppBucket: *health
