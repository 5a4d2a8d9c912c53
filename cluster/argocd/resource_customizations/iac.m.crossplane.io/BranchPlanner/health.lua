-- A failed preview is the pull request's fault, and not the planner's.
for _, condition in ipairs((obj.status or {}).conditions or {}) do
  if condition.type == "Synced" and condition.observedGeneration == obj.metadata.generation then
    if condition.status == "True" then
      return { status = "Healthy", message = "It is in touch with the forge." }
    end
    return { status = "Degraded", message = condition.message }
  end
end
return { status = "Progressing", message = "Waiting for the provider." }
