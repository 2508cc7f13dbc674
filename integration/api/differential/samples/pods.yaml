apiVersion: v1
kind: Pod
metadata:
  name: plain
  labels: { app: web }
  annotations: { controller.kubernetes.io/pod-deletion-cost: '5' }
  finalizers: [example.com/hold]
spec:
  containers:
    - name: web
      image: nginx
      resources: { limits: { cpu: '0.5', memory: 1024Mi } }
status:
  phase: Running
  podIP: 10.244.0.5
  hostIP: 192.168.0.2
  hostIPs: [{ ip: 192.168.0.2 }]
  nominatedNodeName: node-1
  observedGeneration: 1
  conditions: [{ type: Ready, status: 'True' }]
  containerStatuses:
    - { name: web, ready: true, restartCount: 2, image: nginx, imageID: '', state: { running: {} } }
---
apiVersion: v1
kind: Pod
metadata: { name: containers }
spec:
  automountServiceAccountToken: false
  restartPolicy: OnFailure
  terminationGracePeriodSeconds: 20
  activeDeadlineSeconds: 100
  resourceClaims: [{ name: gpu, resourceClaimName: gpu }]
  initContainers:
    - { name: prepare, image: 'busybox:1.36' }
    - name: sidecar
      image: example.com:5000/proxy:latest
      restartPolicy: Always
      startupProbe: { grpc: { port: 9000 } }
  containers:
    - name: web
      image: nginx:1.27
      imagePullPolicy: Never
      terminationMessagePolicy: FallbackToLogsOnError
      command: [nginx]
      ports: [{ name: http, containerPort: 80, hostPort: 8080, protocol: TCP }]
      env:
        - { name: PLAIN, value: text }
        - { name: POD, valueFrom: { fieldRef: { apiVersion: v1, fieldPath: metadata.name } } }
        - { name: LABEL, valueFrom: { fieldRef: { fieldPath: "metadata.labels['app']" } } }
        - { name: CPU, valueFrom: { resourceFieldRef: { resource: limits.cpu, divisor: 1m } } }
        - { name: SETTING, valueFrom: { configMapKeyRef: { name: settings, key: mode } } }
        - { name: PASSWORD, valueFrom: { secretKeyRef: { name: login, key: password } } }
      envFrom: [{ prefix: APP_, configMapRef: { name: settings } }, { secretRef: { name: login } }]
      resources:
        limits: { cpu: '1', memory: 1Gi, example.com/gpu: '1', hugepages-2Mi: 4Mi }
        requests: { cpu: 100m, example.com/gpu: '1' }
        claims: [{ name: gpu, request: first }]
      resizePolicy: [{ resourceName: cpu, restartPolicy: RestartContainer }]
      livenessProbe:
        httpGet: { port: http, scheme: HTTPS, httpHeaders: [{ name: X-Probe, value: live }] }
        initialDelaySeconds: 1
        successThreshold: 1
        terminationGracePeriodSeconds: 5
      readinessProbe: { tcpSocket: { port: 80 }, periodSeconds: 2 }
      lifecycle: { postStart: { exec: { command: ['true'] } }, preStop: { sleep: { seconds: 5 } } }
status:
  phase: Pending
  initContainerStatuses:
    - { name: prepare, ready: false, restartCount: 1, image: '', imageID: '', state: { terminated: { exitCode: 3 } } }
---
apiVersion: v1
kind: Pod
metadata: { name: volumes }
spec:
  automountServiceAccountToken: false
  containers:
    - name: web
      image: nginx
      volumeMounts:
        - { name: scratch, mountPath: /scratch, subPath: web, mountPropagation: HostToContainer }
        - { name: host, mountPath: /host, subPathExpr: $(POD), readOnly: true, recursiveReadOnly: IfPossible }
      volumeDevices: [{ name: disk, devicePath: /dev/disk }]
  volumes:
    - { name: scratch, emptyDir: { medium: Memory, sizeLimit: 1Gi } }
    - { name: host, hostPath: { path: /var/log, type: Directory } }
    - { name: disk, persistentVolumeClaim: { claimName: disk } }
    - { name: login, secret: { secretName: login, defaultMode: 256, items: [{ key: a, path: b, mode: 256 }] } }
    - { name: settings, configMap: { name: settings } }
    - { name: share, nfs: { server: files, path: /share } }
    - { name: driver, csi: { driver: csi.example.com } }
    - name: about
      downwardAPI:
        items:
          - { path: labels, fieldRef: { fieldPath: metadata.labels } }
          - { path: memory, resourceFieldRef: { containerName: web, resource: limits.memory, divisor: 1Mi } }
    - name: all
      projected:
        sources:
          - serviceAccountToken: { path: token, expirationSeconds: 600 }
          - configMap: { name: settings, items: [{ key: a, path: a }] }
          - secret: { name: login }
    - name: temporary
      ephemeral:
        volumeClaimTemplate:
          metadata: { labels: { app: web } }
          spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
apiVersion: v1
kind: Pod
metadata: { name: placement, labels: { app: web, track: stable } }
spec:
  automountServiceAccountToken: false
  containers: [{ name: web, image: nginx }]
  schedulingGates: [{ name: example.com/quota }]
  readinessGates: [{ conditionType: example.com/ready }]
  schedulerName: other
  priorityClassName: system-cluster-critical
  nodeSelector: { disk: fast }
  tolerations:
    - { key: spot, operator: Equal, value: 'yes', effect: NoExecute, tolerationSeconds: 5 }
    - { operator: Exists }
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{ key: cores, operator: Gt, values: ['4'] }]
            matchFields: [{ key: metadata.name, operator: In, values: [node-1] }]
      preferredDuringSchedulingIgnoredDuringExecution:
        - { weight: 10, preference: { matchExpressions: [{ key: zone, operator: In, values: [a] }] } }
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - { topologyKey: zone, namespaces: [default], labelSelector: { matchLabels: { app: db } } }
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 1
          podAffinityTerm:
            topologyKey: zone
            labelSelector: { matchExpressions: [{ key: app, operator: Exists }] }
            matchLabelKeys: [track]
  topologySpreadConstraints:
    - maxSkew: 1
      minDomains: 2
      topologyKey: zone
      whenUnsatisfiable: DoNotSchedule
      nodeTaintsPolicy: Honor
      labelSelector: { matchLabels: { app: web } }
      matchLabelKeys: [track]
---
apiVersion: v1
kind: Pod
metadata: { name: settings }
spec:
  automountServiceAccountToken: false
  nodeName: node-1
  hostNetwork: true
  hostPID: true
  hostname: web
  subdomain: servers
  hostAliases: [{ ip: 10.0.0.1, hostnames: [db.example.com] }]
  dnsPolicy: None
  dnsConfig: { nameservers: [10.0.0.2], searches: [example.com], options: [{ name: ndots, value: '2' }] }
  imagePullSecrets: [{ name: registry }]
  os: { name: linux }
  resources: { limits: { cpu: '2', memory: 1Gi } }
  securityContext:
    runAsUser: 1000
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [5]
    supplementalGroupsPolicy: Strict
    seLinuxChangePolicy: Recursive
    sysctls: [{ name: kernel.shm_rmid_forced, value: '1' }]
    seccompProfile: { type: Localhost, localhostProfile: audit.json }
  containers:
    - name: web
      image: nginx
      ports: [{ containerPort: 80 }]
      resources: { requests: { cpu: 500m } }
      securityContext:
        runAsGroup: 1000
        privileged: false
        allowPrivilegeEscalation: false
        procMount: Default
        capabilities: { drop: [ALL] }
        appArmorProfile: { type: Localhost, localhostProfile: web }
---
apiVersion: v1
kind: PodTemplate
metadata: { name: web }
template:
  metadata: { labels: { app: web }, annotations: { note: text } }
  spec: { serviceAccount: web, containers: [{ name: web, image: nginx }] }
