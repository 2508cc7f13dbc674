apiVersion: v1
kind: PersistentVolume
metadata: { name: local }
spec:
  capacity: { storage: 1Gi }
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  persistentVolumeReclaimPolicy: Delete
  storageClassName: fast
  volumeMode: Block
  claimRef: { namespace: default, name: disk }
  local: { path: /dev/disk }
  nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [{ key: disk, operator: Exists }] }] } }
status: { phase: Released, reason: Kept }
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: driven }
spec:
  capacity: { storage: 1Gi }
  accessModes: [ReadWriteOncePod]
  volumeAttributesClassName: gold
  csi: { driver: csi.example.com, volumeHandle: one, nodePublishSecretRef: { namespace: default, name: login } }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: disk }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 2Gi } }
  selector: { matchLabels: { disk: fast } }
  storageClassName: fast
  volumeMode: Filesystem
  volumeName: local
  volumeAttributesClassName: gold
  dataSource: { kind: PersistentVolumeClaim, name: original }
status: { phase: Bound, accessModes: [ReadWriteOnce], capacity: { storage: 2Gi } }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: fast, annotations: { storageclass.kubernetes.io/is-default-class: 'true' } }
provisioner: example.com/disks
parameters: { type: ssd }
reclaimPolicy: Retain
allowVolumeExpansion: true
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{ matchLabelExpressions: [{ key: zone, values: [a] }] }]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: { name: csi.example.com }
spec:
  attachRequired: false
  fsGroupPolicy: File
  volumeLifecycleModes: [Ephemeral]
  tokenRequests: [{ audience: disks, expirationSeconds: 600 }]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: { name: node-1 }
spec: { drivers: [{ name: csi.example.com, nodeID: one, topologyKeys: [zone], allocatable: { count: 4 } }] }
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: { name: fast }
storageClassName: fast
nodeTopology: { matchLabels: { zone: a } }
capacity: 1Ti
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: { name: driven }
spec: { attacher: csi.example.com, nodeName: node-1, source: { persistentVolumeName: driven } }
status: { attached: true }
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: { name: gold }
driverName: csi.example.com
parameters: { iops: '3000' }
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: { name: gpu }
spec:
  selectors: [{ cel: { expression: device.driver == "gpu.example.com" } }]
  config: [{ opaque: { driver: gpu.example.com, parameters: { sharing: time } } }]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: { name: gpu }
spec:
  devices:
    requests:
      - { name: first, exactly: { deviceClassName: gpu, allocationMode: ExactCount, count: 2 } }
      - { name: second, firstAvailable: [{ name: large, deviceClassName: gpu }] }
    constraints: [{ requests: [first], matchAttribute: example.com/model }]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: { name: gpu }
spec:
  metadata: { labels: { app: web } }
  spec: { devices: { requests: [{ name: first, exactly: { deviceClassName: gpu } }] } }
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: { name: node-1-gpus }
spec:
  driver: gpu.example.com
  nodeName: node-1
  pool: { name: node-1, generation: 1, resourceSliceCount: 1 }
  devices: [{ name: gpu-0, attributes: { model: { string: large } }, capacity: { memory: { value: 16Gi } } }]
