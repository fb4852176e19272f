# What the nodes of compose.yml read.
keys:
  app: {secret: "${MANX_KEY}", scopes: [read, write, admin]}

cluster:
  peers: serve:7700
  kafka: {brokers: ["kafka:9092"]}
  cql: {hosts: [scylla]}

streams:
  likes: {fields: {userId: int, postId: int}}

views:
  post:
    stream: likes
    key: [postId]
    features:
      likes: {agg: count, windows: [1h, 1d, 7d]}

rankers:
  popular: {score: "log1p(post.likes_1h) + log1p(post.likes_7d)"}
