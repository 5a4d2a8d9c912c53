# A team creates this in its own namespace. The Secret is made for a container's envFrom.
apiVersion: platform.example.com/v1alpha1
kind: Bucket
metadata:
  name: photos
spec:
  versioning: true
  writeConnectionSecretToRef: {name: photos-bucket}
