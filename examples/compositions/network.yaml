# A team creates this in its own namespace.
apiVersion: platform.example.com/v1alpha1
kind: Network
metadata:
  name: shop
spec:
  cidr: 10.20.0.0/16
  port: 8443
