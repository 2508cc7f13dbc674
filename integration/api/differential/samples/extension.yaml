# Their selectors match nothing, so none of them is ever consulted.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: { name: unused }
webhooks:
  - name: mutate.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    clientConfig: { service: { namespace: default, name: hook, path: /mutate, port: 8443 } }
    objectSelector: { matchLabels: { hooked: 'yes' } }
    rules:
      [{ operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [things], scope: Namespaced }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: unused }
webhooks:
  - name: validate.example.com
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    clientConfig: { url: 'https://127.0.0.1:1/validate' }
    matchConditions: [{ name: never, expression: 'false' }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: { name: unused }
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules: [{ operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [things] }]
  variables: [{ name: size, expression: object.spec.size }]
  validations: [{ expression: 'true', message: Too large, reason: Forbidden }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: { name: unused }
spec: { policyName: unused, validationActions: [Deny] }
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: { name: batch }
spec:
  type: Limited
  limited: { nominalConcurrencyShares: 5, limitResponse: { type: Queue, queuing: { queues: 16, handSize: 4 } } }
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: { name: batch }
spec:
  priorityLevelConfiguration: { name: batch }
  matchingPrecedence: 500
  distinguisherMethod: { type: ByUser }
  rules:
    - subjects: [{ kind: User, user: { name: alice } }]
      resourceRules: [{ verbs: [list], apiGroups: [''], resources: [pods], namespaces: [default] }]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: things.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { plural: things, kind: Thing }
  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: { name: v1.widgets.example.com }
spec:
  group: widgets.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 10
  service: { namespace: default, name: widgets }
