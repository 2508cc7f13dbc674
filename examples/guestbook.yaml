# A guestbook: a web tier that keeps its entries in Redis, behind the built-in Ingress.
#
#   kubectl apply -f examples/guestbook.yaml
#   kubectl get ingress guestbook     # open one of its addresses in a browser
#   pinnace chaos kill node-2         # the entries stay: Redis's volume follows it to another node
#
# The nodes pull redis:7. Without a registry, load it first with `pinnace image load`.
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  clusterIP: None
  selector: { app: redis }
  ports:
    - { name: redis, port: 6379 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  selector:
    matchLabels: { app: redis }
  template:
    metadata:
      labels: { app: redis }
    spec:
      containers:
        - name: redis
          image: redis:7
          command: [redis-server, --dir, /data, --appendonly, 'yes', --appendfsync, always, --protected-mode, 'no']
          readinessProbe:
            tcpSocket: { port: 6379 }
            periodSeconds: 1
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        storageClassName: shared
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 100Mi }
---
# Redis has no password, so only the web tier may talk to it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: { app: redis }
  ingress:
    - from:
        - podSelector:
            matchLabels: { app: guestbook }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: guestbook
data:
  index.cgi: |
    #!/bin/sh
    redis() { printf '%s\r\nQUIT\r\n' "$1" | nc -w 2 redis-0.redis 6379 | tr -d '\r'; }

    if [ "$REQUEST_METHOD" = POST ]; then
      # An entry is stored as the form encoded it, so it is one word to Redis.
      entry=$(head -c "${CONTENT_LENGTH:-0}" | head -c 1000 | sed -n 's/^entry=//p' | tr -cd 'A-Za-z0-9%+*._-')
      if redis "RPUSH entries =$entry" | grep -q '^:'; then
        printf 'Status: 303 See Other\r\nLocation: /\r\n\r\n'
      else
        printf 'Status: 503 Service Unavailable\r\n\r\nRedis did not take the entry.\n'
      fi
      exit
    fi

    printf 'Content-Type: text/html; charset=utf-8\r\n\r\n'
    echo '<!doctype html><title>Guestbook</title><h1>Guestbook</h1>'
    echo '<form method="post"><input name="entry" required autofocus> <button>Sign</button></form><ul>'
    for entry in $(redis 'LRANGE entries -100 -1' | grep '^='); do
      echo "<li>$(httpd -d "$entry" | sed '1s/^=//; s/&/\&amp;/g; s/</\&lt;/g')</li>"
    done
    echo "</ul><p>Served by $(hostname)</p>"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: guestbook
spec:
  replicas: 3
  selector:
    matchLabels: { app: guestbook }
  template:
    metadata:
      labels: { app: guestbook }
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: pinnace.local/hello:1
          command: [httpd, -f, -p, '8080', -h, /www]
          ports:
            - { name: http, containerPort: 8080 }
          volumeMounts:
            - { name: pages, mountPath: /www/cgi-bin }
      volumes:
        - name: pages
          configMap: { name: guestbook, defaultMode: 0555 }
---
apiVersion: v1
kind: Service
metadata:
  name: guestbook
spec:
  selector: { app: guestbook }
  ports:
    - { port: 80, targetPort: http }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: guestbook
spec:
  defaultBackend:
    service:
      name: guestbook
      port: { number: 80 }
