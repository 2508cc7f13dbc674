#!/bin/sh
# A rolling update by hand, which is what a Deployment automates: add a new pod, wait until it is Ready, remove an old one.
#
#   kubectl apply -f examples/rolling-update/shop.yaml
#   examples/rolling-update/roll.sh shop-v1 shop-v2
#
# Further arguments, such as --namespace=shop, go to kubectl.
set -eu
old=${1:?usage: roll.sh OLD NEW}
new=${2:?usage: roll.sh OLD NEW}
shift 2

total=$(kubectl "$@" get rc "$old" -o jsonpath='{.spec.replicas}')
for size in $(seq "$total"); do
  kubectl "$@" scale rc "$new" --replicas="$size"
  kubectl "$@" wait rc "$new" --for=jsonpath='{.status.readyReplicas}'="$size"
  kubectl "$@" scale rc "$old" --replicas=$((total - size))
done
kubectl "$@" delete rc "$old"
