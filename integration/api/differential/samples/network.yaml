apiVersion: v1
kind: Service
metadata: { name: dns }
spec:
  type: ClusterIP
  clusterIP: 10.96.0.53
  selector: { app: dns }
  sessionAffinity: ClientIP
  sessionAffinityConfig: { clientIP: { timeoutSeconds: 60 } }
  internalTrafficPolicy: Local
  trafficDistribution: PreferClose
  ipFamilyPolicy: PreferDualStack
  ipFamilies: [IPv4]
  externalIPs: [192.0.2.1]
  ports:
    - { name: tcp, port: 53, targetPort: dns, appProtocol: dns }
    - { name: udp, port: 53, protocol: UDP }
---
apiVersion: v1
kind: Service
metadata: { name: balanced }
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  healthCheckNodePort: 30011
  allocateLoadBalancerNodePorts: true
  loadBalancerClass: example.com/balancer
  loadBalancerSourceRanges: [192.0.2.0/24]
  ports: [{ port: 80, nodePort: 30010 }]
status: { loadBalancer: { ingress: [{ ip: 192.0.2.2, ipMode: Proxy }, { hostname: lb.example.com }] } }
---
apiVersion: v1
kind: Service
metadata: { name: headless }
spec: { clusterIP: None, selector: { app: db } }
---
apiVersion: v1
kind: Service
metadata: { name: alias }
spec: { type: ExternalName, externalName: db.example.com. }
---
apiVersion: v1
kind: Endpoints
metadata: { name: manual }
subsets:
  - addresses: [{ ip: 10.244.0.5, hostname: one, nodeName: node-1 }, { ip: 10.244.0.6 }]
    notReadyAddresses: [{ ip: 10.244.0.7 }]
    ports: [{ name: http, port: 80, appProtocol: http }, { name: dns, port: 53, protocol: UDP }]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: { name: manual, labels: { kubernetes.io/service-name: manual } }
addressType: IPv4
endpoints:
  - addresses: [10.244.0.5]
    conditions: { ready: true }
    hostname: one
    nodeName: node-1
    hints: { forZones: [{ name: a }], forNodes: [{ name: node-1 }] }
ports: [{ name: http, port: 80, protocol: TCP, appProtocol: http }]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web }
spec:
  ingressClassName: edge
  defaultBackend: { resource: { apiGroup: example.com, kind: Bucket, name: errors } }
  tls: [{ hosts: ['*.example.com'], secretName: tls }]
  rules:
    - host: www.example.com
      http:
        paths:
          - { path: /api, pathType: Prefix, backend: { service: { name: api, port: { number: 80 } } } }
          - { path: /, pathType: ImplementationSpecific, backend: { service: { name: web, port: { name: http } } } }
status: { loadBalancer: { ingress: [{ ip: 192.0.2.2 }, { hostname: lb.example.com }] } }
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: { name: edge }
spec:
  controller: example.com/edge
  parameters: { apiGroup: example.com, kind: Settings, name: edge, scope: Namespace, namespace: default }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: web }
spec:
  podSelector: { matchLabels: { app: web } }
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{ podSelector: {}, namespaceSelector: { matchLabels: { team: a } } }]
      ports: [{ port: http }]
  egress:
    - to: [{ ipBlock: { cidr: 10.0.0.0/8, except: [10.1.0.0/16] } }]
      ports: [{ protocol: UDP, port: 5000, endPort: 6000 }]
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: { name: 192.0.2.9 }
spec: { parentRef: { group: example.com, resource: gateways, namespace: default, name: edge } }
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: { name: more }
# Upstream would draw the Services' addresses from a range of IPv4.
spec: { cidrs: ['fd00:200::/112'] }
