image: registry.example.com/team-a/gallery:1.0.0
replicas: 2

bucket:
  # Whether to keep old versions of objects.
  versioning: false
  # Which plans wait for an Approval: Auto, NonDestructive or Manual.
  approvalPolicy: NonDestructive
  # Orphan keeps the bucket when the claim is pruned.
  deletionPolicy: Delete
