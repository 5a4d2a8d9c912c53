-- An Approval waits for nothing, and one that stays in Git after its plan has gone does no harm.
local status = obj.status or {}
if status.state == nil then
  return { status = "Healthy", message = "The provider has not seen it yet." }
end
return { status = "Healthy", message = status.state .. ": " .. (status.message or "") }
