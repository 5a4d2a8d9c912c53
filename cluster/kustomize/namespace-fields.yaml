# Makes an overlay's `namespace` also change the namespace that the admission policy guards.
namespace:
  - kind: ValidatingAdmissionPolicyBinding
    path: spec/matchResources/objectSelector/matchLabels/kubernetes.io\/metadata.name
