# Three service accounts that list pods, held to one small priority level. However hard they try, they cannot slow
# anybody else down, and the level's fair queues keep each from starving the other two.
apiVersion: v1
kind: Namespace
metadata:
  name: demo
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podlister-0
  namespace: demo
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podlister-1
  namespace: demo
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podlister-2
  namespace: demo
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podlister
  namespace: demo
rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podlister
  namespace: demo
subjects:
  - { kind: ServiceAccount, name: podlister-0, namespace: demo }
  - { kind: ServiceAccount, name: podlister-1, namespace: demo }
  - { kind: ServiceAccount, name: podlister-2, namespace: demo }
roleRef:
  kind: Role
  name: podlister
  apiGroup: rbac.authorization.k8s.io
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: restrict-pod-lister
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 1
    limitResponse:
      type: Queue
      queuing:
        queues: 64
        handSize: 2
        queueLengthLimit: 5
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: restrict-pod-lister
spec:
  matchingPrecedence: 1000
  priorityLevelConfiguration:
    name: restrict-pod-lister
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - { kind: ServiceAccount, serviceAccount: { name: podlister-0, namespace: demo } }
        - { kind: ServiceAccount, serviceAccount: { name: podlister-1, namespace: demo } }
        - { kind: ServiceAccount, serviceAccount: { name: podlister-2, namespace: demo } }
      resourceRules:
        - apiGroups: ['']
          resources: [pods]
          verbs: [list]
          namespaces: [demo]
