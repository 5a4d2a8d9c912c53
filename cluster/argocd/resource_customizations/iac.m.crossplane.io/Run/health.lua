-- A Run is a report. A cancelled one was overtaken, and is no fault.
local status = obj.status or {}
local codes = { Succeeded = "Healthy", Cancelled = "Healthy", Failed = "Degraded", Interrupted = "Degraded", Unknown = "Unknown" }
return {
  status = codes[status.result or ""] or "Progressing",
  message = status.message or status.result or "Running",
}
