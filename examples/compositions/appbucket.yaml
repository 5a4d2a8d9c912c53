# A team creates this in its own namespace.
apiVersion: platform.example.com/v1alpha1
kind: AppBucket
metadata:
  name: uploads
spec:
  secretName: uploads-bucket
