apiVersion: v1
kind: Namespace
metadata: { name: team, labels: { team: a } }
spec: { finalizers: [example.com/hold] }
status: { phase: Active }
---
apiVersion: v1
kind: Node
metadata: { name: node-1, labels: { node-role.kubernetes.io/worker: '' } }
spec:
  podCIDR: 10.244.0.0/24
  providerID: example://node-1
  unschedulable: true
  taints: [{ key: spot, value: 'yes', effect: NoSchedule }]
status:
  capacity: { cpu: '2', pods: '110' }
  addresses: [{ type: InternalIP, address: 192.168.0.2 }]
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings }
immutable: true
data: { mode: fast }
binaryData: { logo: AAEC }
---
apiVersion: v1
kind: Secret
metadata: { name: login }
type: kubernetes.io/basic-auth
stringData: { username: alice }
---
apiVersion: v1
kind: Secret
metadata: { name: registry }
type: kubernetes.io/dockerconfigjson
stringData: { .dockerconfigjson: '{}' }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: web }
secrets: [{ name: login, namespace: elsewhere }]
imagePullSecrets: [{ name: registry }]
---
apiVersion: v1
kind: Event
metadata: { name: started }
involvedObject: { kind: Pod, namespace: default, name: web, fieldPath: 'spec.containers{web}' }
type: Normal
reason: Started
message: Started the container
source: { component: kubelet, host: node-1 }
count: 2
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: { name: scheduled }
eventTime: '2000-01-01T00:00:00.000000Z'
series: { count: 2, lastObservedTime: '2000-01-01T00:00:01.000000Z' }
regarding: { kind: Pod, namespace: default, name: web }
type: Normal
reason: Scheduled
action: Binding
note: Assigned to node-1
reportingController: example.com/scheduler
reportingInstance: one
---
apiVersion: v1
kind: LimitRange
metadata: { name: bounds, namespace: kube-public }
spec:
  limits:
    - {
        type: Container,
        min: { cpu: 100m },
        max: { cpu: '2' },
        default: { cpu: '1' },
        maxLimitRequestRatio: { cpu: '4' },
      }
    - { type: Pod, max: { memory: 4Gi } }
    - { type: PersistentVolumeClaim, min: { storage: 1Gi } }
---
apiVersion: v1
kind: ResourceQuota
metadata: { name: budget, namespace: kube-public }
spec:
  hard: { pods: '10', limits.cpu: '4' }
  scopes: [NotTerminating]
  scopeSelector: { matchExpressions: [{ scopeName: PriorityClass, operator: In, values: [high] }] }
status: { hard: { pods: '10', limits.cpu: '4' }, used: { pods: '1' } }
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: { name: leader }
spec: { holderIdentity: one, leaseDurationSeconds: 15, leaseTransitions: 1 }
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: { name: high }
value: 1000
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: { name: sandboxed }
handler: runsc
overhead: { podFixed: { cpu: 100m } }
scheduling: { nodeSelector: { sandbox: 'yes' }, tolerations: [{ key: sandbox, operator: Exists }] }
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: { name: alice }
spec:
  signerName: example.com/people
  expirationSeconds: 3600
  usages: [client auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1ISUNBUUF3RURFT01Bd0dBMVVFQXd3RllXeHBZMlV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPUFFNQgpCd05DQUFSenRLYVB4NEhKZURmcWVteEVVTEFnV25MVTlKL1psRUZOdXd2b3d0b3cwUWJ4S0xFcUtTc0pLSGNZCmpqUTFNeHJjT2FRUzREVTFZUVR5VEkycStRRllvQUF3Q2dZSUtvWkl6ajBFQXdJRFJ3QXdSQUlnTXdrcU5KK0YKMFNSd1JJRmZvbE1tdjVPYy82SFRyakpPY1hyQ3pMcFV3MkVDSUVhcnhzYmJuc0JGMVNkc0tCOTRBT1JwcEE3MgpETVpqeUN3QVhwWFlIUEp3Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
status: { conditions: [{ type: Failed, status: 'True' }] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: 'team:reader' }
rules: [{ apiGroups: [''], resources: [pods], verbs: [get] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: prober }
rules: [{ nonResourceURLs: [/healthz], verbs: [get] }]
aggregationRule: { clusterRoleSelectors: [{ matchLabels: { probes: 'yes' } }] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: readers }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: 'team:reader' }
subjects: [{ kind: User, name: alice, apiGroup: rbac.authorization.k8s.io }, { kind: ServiceAccount, name: web }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: probers }
roleRef: { kind: ClusterRole, name: prober }
subjects: [{ kind: Group, name: operators }, { kind: ServiceAccount, namespace: default, name: web }]
