apiVersion: apps/v1
kind: Deployment
metadata: { name: web, annotations: { note: text } }
spec:
  replicas: 3
  minReadySeconds: 5
  revisionHistoryLimit: 2
  progressDeadlineSeconds: 60
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 0, maxUnavailable: 50% } }
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec: { restartPolicy: Always, containers: [{ name: web, image: nginx }] }
status:
  { observedGeneration: 1, replicas: 3, updatedReplicas: 3, readyReplicas: 2, availableReplicas: 2, collisionCount: 1 }
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: { name: web }
spec:
  replicas: 2
  selector: { matchExpressions: [{ key: app, operator: In, values: [web] }] }
  template:
    metadata: { labels: { app: web } }
    spec: { containers: [{ name: web, image: nginx }] }
status: { replicas: 2, fullyLabeledReplicas: 2, readyReplicas: 1, availableReplicas: 1 }
---
apiVersion: v1
kind: ReplicationController
metadata: { name: web }
spec:
  replicas: 2
  minReadySeconds: 1
  selector: { app: web }
  template:
    metadata: { labels: { app: web } }
    spec: { containers: [{ name: web, image: nginx }] }
status: { replicas: 2, readyReplicas: 1 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db }
spec:
  replicas: 2
  serviceName: db
  podManagementPolicy: Parallel
  revisionHistoryLimit: 3
  ordinals: { start: 1 }
  updateStrategy: { type: RollingUpdate, rollingUpdate: { partition: 1 } }
  persistentVolumeClaimRetentionPolicy: { whenScaled: Delete }
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec: { containers: [{ name: db, image: postgres, volumeMounts: [{ name: data, mountPath: /data }] }] }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
status: { replicas: 2, readyReplicas: 1, currentReplicas: 2, availableReplicas: 1 }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: agent }
spec:
  updateStrategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 10%, maxUnavailable: 0 } }
  selector: { matchLabels: { app: agent } }
  template:
    metadata: { labels: { app: agent } }
    spec: { nodeSelector: { disk: fast }, containers: [{ name: agent, image: agent }] }
status: { currentNumberScheduled: 2, numberMisscheduled: 0, desiredNumberScheduled: 3, numberReady: 1 }
---
apiVersion: apps/v1
kind: ControllerRevision
metadata:
  name: db-1
  ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: db, uid: '1', controller: true }]
revision: 1
data: { spec: { replicas: 1 } }
---
apiVersion: batch/v1
kind: Job
metadata: { name: once }
spec:
  suspend: true
  activeDeadlineSeconds: 60
  ttlSecondsAfterFinished: 60
  template:
    metadata: { labels: { app: once } }
    spec: { restartPolicy: OnFailure, nodeSelector: { disk: fast }, containers: [{ name: work, image: busybox }] }
status: { active: 1, failed: 1, ready: 1 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: indexed }
spec:
  completionMode: Indexed
  completions: 5
  parallelism: 2
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  managedBy: example.com/queue
  podReplacementPolicy: Failed
  successPolicy: { rules: [{ succeededIndexes: '0,2-3', succeededCount: 2 }] }
  podFailurePolicy:
    rules:
      - { action: FailIndex, onExitCodes: { containerName: work, operator: In, values: [1, 42] } }
      - { action: Ignore, onPodConditions: [{ type: DisruptionTarget, status: 'True' }] }
  template:
    spec: { restartPolicy: Never, containers: [{ name: work, image: busybox }] }
status:
  startTime: '2020-01-01T00:00:00Z'
  completionTime: '2020-01-01T00:03:20Z'
  succeeded: 2
  completedIndexes: '0,2'
  conditions: [{ type: SuccessCriteriaMet, status: 'True' }, { type: Complete, status: 'True' }]
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: nightly }
spec:
  schedule: 5/15 3 * JAN-JUN ?
  timeZone: Europe/Berlin
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 30
  failedJobsHistoryLimit: 2
  jobTemplate:
    spec:
      manualSelector: false
      template:
        spec: { restartPolicy: Never, containers: [{ name: work, image: busybox }] }
status: { active: [{ name: nightly-1 }] }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: web }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  minReplicas: 2
  maxReplicas: 5
  metrics:
    - { type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 60 } } }
    - { type: Pods, pods: { metric: { name: requests }, target: { type: AverageValue, averageValue: '10' } } }
    - { type: External, external: { metric: { name: queue }, target: { type: Value, value: '30' } } }
    - type: Object
      object:
        describedObject: { kind: Service, name: web }
        metric: { name: hits }
        target: { type: Value, value: '5' }
    - type: ContainerResource
      containerResource: { name: memory, container: web, target: { type: AverageValue, averageValue: 1Gi } }
  behavior:
    scaleDown:
      { stabilizationWindowSeconds: 60, selectPolicy: Min, policies: [{ type: Pods, value: 1, periodSeconds: 60 }] }
status:
  currentReplicas: 2
  desiredReplicas: 3
  currentMetrics: [{ type: Resource, resource: { name: cpu, current: { averageUtilization: 90 } } }]
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: { name: old }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  maxReplicas: 5
  targetCPUUtilizationPercentage: 50
status: { currentReplicas: 1, desiredReplicas: 1 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: web }
spec: { minAvailable: 50%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: { matchLabels: { app: guarded } } }
status:
  {
    disruptionsAllowed: 1,
    currentHealthy: 2,
    desiredHealthy: 1,
    expectedPods: 2,
    conditions:
      [
        {
          type: DisruptionAllowed,
          status: 'True',
          reason: SufficientPods,
          message: '',
          lastTransitionTime: '2020-01-01T00:00:00Z',
        },
      ],
  }
