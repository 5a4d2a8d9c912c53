local status = obj.status or {}
local codes = { Succeeded = "Healthy", Failed = "Degraded" }
return {
  status = codes[status.result or ""] or "Progressing",
  message = status.message or status.result or "Waiting for the provider.",
}
