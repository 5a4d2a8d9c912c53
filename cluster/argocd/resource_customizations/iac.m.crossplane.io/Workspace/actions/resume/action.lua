if obj.metadata.annotations ~= nil then
  obj.metadata.annotations["crossplane.io/paused"] = nil
  obj.metadata.annotations["iac.crossplane.io/paused-by"] = nil
end
return obj
