apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: banners.shop.example
spec:
  group: shop.example
  scope: Namespaced
  names: { kind: Banner, plural: banners }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            text: { type: string }
