# A photo-sharing app. ./run demo serves this file, and simulates the app's users.
streams:
  activity:
    time: time
    retention: 30d
    fields: {userId: int, photoId: int, theme: string, kind: string}
  impressions:
    retention: 1h
    fields: {request_id: string, user: string, item: string, position: int, ranker: string, inputs: string}

views:
  photo:
    stream: activity
    key: [photoId]
    features:
      views: {agg: count, where: "kind == 'view'", windows: [5m, 1h, 1d, 7d]}
      likes: {agg: count, where: "kind == 'like'", windows: [5m, 1h, 1d, 7d]}
      viewers: {agg: distinct, of: userId, windows: [1d, 7d]}
  user:
    stream: activity
    key: [userId]
    features:
      likes: {agg: count, where: "kind == 'like'", windows: [1h, 7d]}
      liked: {agg: last_n, of: photoId, n: 20, where: "kind == 'like'", windows: [1h]}
  taste:
    stream: activity
    key: [userId, theme]
    features:
      likes: {agg: count, where: "kind == 'like'", windows: [7d]}

rankers:
  popular:
    score: (photo.likes_1d + 2) / (photo.views_1d + 10)
  personal:
    score: (photo.likes_1d + 2) / (photo.views_1d + 10) * (1 + taste.likes_7d)

feeds:
  home:
    index: photos
    keys: {photoId: _id, theme: theme}
    user_key: userId
    sort: [{created: desc}]
    ranker_flag: home-ranker
    ranker: popular
    seen: user.liked_1h
    max_per: {creator: 2}
    log: impressions

experiments:
  metrics:
    likes: {stream: activity, unit: userId, agg: count, where: "kind == 'like'", window: 1d, cuped: 7d}
    liked_any: {stream: activity, unit: userId, agg: any, where: "kind == 'like'", window: 1d}
    searches: {stream: activity, unit: userId, agg: count, where: "kind == 'search'", window: 1d}
