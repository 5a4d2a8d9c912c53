apiVersion: v2
name: gallery
description: An app that declares the bucket that it needs
version: 0.1.0
