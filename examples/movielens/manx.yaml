# Live features of films and viewers, from the ratings.csv of MovieLens (ml-latest-small).
streams:
  ratings:
    time: timestamp
    fields: {userId: int, movieId: int, rating: float}

views:
  movie:
    stream: ratings
    key: [movieId]
    features:
      ratings: {agg: count, windows: [1h, 1d, 30d, 365d, all]}
      stars: {agg: avg, of: rating, windows: [30d, 365d, all]}
      loved: {agg: count, where: "rating >= 4.5", windows: [30d, 365d, all]}
      points: {agg: sum, of: rating, windows: [all]}
      worst: {agg: min, of: rating, windows: [365d, all]}
      best: {agg: max, of: rating, windows: [365d, all]}
      spread: {agg: stddev, of: rating, windows: [365d, all]}
      latest: {agg: last, of: rating, windows: [30d, all]}
  user:
    stream: ratings
    key: [userId]
    features:
      ratings: {agg: count, windows: [1d, 30d, all]}
      stars: {agg: avg, of: rating, windows: [1d, all]}

rankers:
  popular:
    score: "log1p(movie.ratings_30d) + coalesce(movie.stars_all, 3)"
  # The mean rating, pulled towards 3 while there are few, with a lift for films that people still watch.
  acclaimed:
    score: "(movie.points_all + 3 * 10) / (movie.ratings_all + 10) + 0.1 * log1p(movie.ratings_365d)"

# It needs the films in an index; docs/feeds.md shows how to load them.
feeds:
  home:
    index: movies
    keys: {movieId: _id}
    user_key: userId
    sort: [{year: desc}]
    candidates: 2000
    ranker: acclaimed
