-- A config is judged when it is used, so its faults show on its Workspaces.
local users = (obj.status or {}).users or 0
return { status = "Healthy", message = "Used by " .. users .. (users == 1 and " Workspace." or " Workspaces.") }
