-- A refusal is an answer too.
local message = (obj.status or {}).message or ""
if message == "" then
  return { status = "Progressing", message = "Waiting for the provider." }
end
return { status = "Healthy", message = message }
