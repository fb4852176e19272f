# Manx's configuration. Every section is optional: search, experiments and media run with none.
# `manx check --config FILE` validates it, and a reload (SIGHUP) applies it. The manual's configuration.md has all sections.

# Without keys, Manx listens only on loopback.
#keys:
#  backend: {secret_file: backend.key, scopes: [read, write], rate: 10000}
#  ops: {secret_file: ops.key, scopes: [read, admin]}

#tls: {certificate: fullchain.pem, key: privkey.pem}

#streams:
#  likes: {fields: {userId: int, postId: int}}
#views:
#  post:
#    stream: likes
#    key: [postId]
#    features:
#      likes: {agg: count, windows: [1h, 1d, 7d]}
#rankers:
#  popular: {score: "log1p(post.likes_1h) + log1p(post.likes_7d)"}

# With less free space than this, writes are refused and reads go on.
disk_free_min: 256MiB
