obj.metadata.annotations = obj.metadata.annotations or {}
obj.metadata.annotations["crossplane.io/paused"] = "true"
-- With this left over from a Pause action, its tenant could lift the pause.
obj.metadata.annotations["iac.crossplane.io/paused-by"] = nil
return obj
