# Served as /openapi.json, with the program's version filled in. tests/test_openapi.py holds the server to it.
openapi: 3.1.0
info:
  title: Manx
  version: unreleased
  description: >-
    Manx's own routes. Those of Feast (the rest of /features), OpenSearch (/search), OFREP and GrowthBook (the rest of
    /experiments), and Transloadit and tus (/media) follow their originals' descriptions. A role in `security` is the
    scope that a key needs. A server without keys needs none. The routes under /cluster are left out: only a cluster's
    nodes call them, on each other, and their binary bodies may change from one version to the next.
tags:
  - {name: server, description: "Probes, metrics, the clock and the configuration."}
  - {name: events, description: Streams and their logs.}
  - {name: features, description: Views and their entities.}
  - {name: ranking, description: Rankers and feeds.}
  - {name: access, description: Who may see which container.}
  - {name: experiments, description: "Flags, their history, sticky assignments and results."}

# Anchors for what follows. The build leaves this member out.
x-parts:
  - &read [{key: [read]}]
  - &write [{key: [write]}]
  - &admin [{key: [admin]}]
  - &text {type: string}
  - &name {type: string, minLength: 1}
  - &texts {type: array, items: *text}
  - &maybe_text {type: [string, "null"]}
  - &count {type: integer, minimum: 0}
  - &maybe_count {type: [integer, "null"], minimum: 0}
  - &figure {type: [number, "null"]}
  - &bool {type: boolean}
  - &maybe_bool {type: [boolean, "null"]}
  - &time {type: string, format: date-time}
  - &maybe_time {type: [string, "null"], format: date-time}
  - &object {type: object}
  - &failures {4XX: {$ref: "#/components/responses/Refused"}, "503": {$ref: "#/components/responses/Busy"}}
  - &write_failures {<<: *failures, "507": {$ref: "#/components/responses/DiskFull"}}
  - &stream {name: stream, in: path, required: true, schema: *name, example: ratings}
  - &flag {name: key, in: path, required: true, schema: *name, example: checkout}
  - &revision {name: revision, in: query, schema: *count, description: By default the latest.}
  - &change_options
    - &comment {name: comment, in: query, schema: {type: string, maxLength: 1000}}
    - &dry_run {name: dry_run, in: query, schema: *bool}
    - &if_match {name: If-Match, in: header, schema: *text, description: The ETag that was read. 412 if it is old.}
  - &change_responses
    <<: *write_failures
    "200": {description: On disk and served., content: {application/json: {schema: {$ref: "#/components/schemas/Saved"}}}}
  - &stale
    Manx-Stale: {schema: {const: "true"}, description: "Only in a cluster, when recent events may be missing."}
  - &probe
    description: It does.
    content: {application/json: {schema: {type: object, required: [status], properties: {status: {const: ok}}}}}

paths:
  /health:
    get:
      {tags: [server], operationId: health, summary: Whether the process runs, security: [], responses: {"200": *probe}}
  /ready:
    get:
      tags: [server]
      operationId: ready
      summary: Whether it serves
      security: []
      responses: {"200": *probe, "503": {$ref: "#/components/responses/Busy"}}
  /openapi.json:
    get:
      tags: [server]
      operationId: describe
      summary: This description
      security: []
      responses: {"200": {description: The description., content: {application/json: {schema: *object}}}}
  /metrics:
    get:
      tags: [server]
      operationId: metrics
      summary: Series for Prometheus
      security: *read
      parameters: [{name: buckets, in: query, schema: *text, description: "`fine` gives histograms every bucket."}]
      responses: {<<: *failures, "200": {description: Prometheus's text format., content: {text/plain: {schema: *text}}}}
  /admin/clock:
    post:
      tags: [server]
      operationId: moveClock
      summary: Move a pinned clock forward
      security: *admin
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [now], properties: {now: {type: [string, number]}}}
            example: {now: "2018-09-26T00:00:00Z"}
      responses:
        <<: *failures
        "200":
          description: The new time.
          content: {application/json: {schema: {type: object, required: [now], properties: {now: *time}}}}
  /admin/backup:
    post:
      tags: [server]
      operationId: backup
      summary: Stream a copy of the data folder
      security: *admin
      responses:
        <<: *write_failures
        "200":
          description: In a form that only `manx backup` reads.
          content: {application/octet-stream: {}}
  /admin/routes:
    get:
      tags: [server]
      operationId: listRoutes
      summary: Every route of this node, with the scope that a key needs for it
      security: *admin
      responses:
        <<: *failures
        "200":
          description: A route that is `open` may have a credential of its own protocol.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [method, path, scope]
                  properties: {method: {type: string}, path: {type: string}, scope: {enum: [open, read, write, admin]}}
  /admin/reload:
    post:
      tags: [server]
      operationId: reload
      summary: Read the configuration file again
      security: *admin
      responses:
        <<: *write_failures
        "200":
          description: The file is accepted.
          content:
            application/json:
              schema:
                type: object
                required: [rebuilding, needs_restart]
                properties: {rebuilding: *texts, needs_restart: *texts}

  /events/{stream}:
    parameters: [*stream]
    get:
      tags: [events]
      operationId: describeStream
      summary: A stream's settings
      security: *write
      responses:
        <<: *failures
        "200":
          description: What a sender needs to read files as the server does.
          content:
            application/json:
              schema:
                type: object
                required: [name, time, id, fields, limits]
                properties:
                  name: *text
                  time: *maybe_text
                  id: *maybe_text
                  fields: {type: array, items: {$ref: "#/components/schemas/Field"}}
                  limits: {type: object, additionalProperties: *count}
    post:
      tags: [events]
      operationId: sendEvents
      summary: Store events
      security: *write
      parameters:
        - {name: on_error, in: query, schema: {enum: [stop, skip]}, description: "`skip` stores the good rows."}
        - {name: Idempotency-Key, in: header, schema: {type: string, maxLength: 255}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {description: "An object with the stream's fields, or a list of them. Anything else is a bad row."}
            example: {userId: 7, movieId: 1, rating: 4.5, timestamp: 1537000000}
          text/csv: {schema: *text, example: "userId,movieId,rating,timestamp\n7,2,3.5,1537000000\n"}
      responses:
        <<: *write_failures
        "200":
          description: The accepted events are on disk, and reads see them.
          content:
            application/json:
              schema:
                type: object
                required: [accepted, duplicates, rejected, errors]
                properties:
                  accepted: *count
                  duplicates: *count
                  rejected: *count
                  errors:
                    type: array
                    maxItems: 100
                    items: {type: object, required: [line, message], properties: {line: *count, message: *text}}
  /admin/log/{stream}:
    get:
      tags: [events]
      operationId: readLog
      summary: A page of a stream's log
      security: *admin
      parameters:
        - *stream
        - {name: from, in: query, schema: *count, description: "0, or the `next` of the page before."}
        - {name: to, in: query, schema: *count, description: Where to stop.}
        - {name: key, in: query, schema: *texts, description: The key of a view whose erasures are to be left out.}
        - {name: format, in: query, schema: {enum: [binary, json]}, example: json}
      responses:
        <<: *failures
        "200":
          description: The log is read to its end when `next` is `end`.
          content:
            application/octet-stream: {}
            application/json:
              schema:
                type: object
                required: [events, next, end]
                properties:
                  events: {type: array, items: {type: object, required: ["@time"], properties: {"@time": *time}}}
                  next: *count
                  end: *count

  /features/matrix:
    post:
      tags: [features]
      operationId: readMatrix
      summary: Numeric features as a matrix
      security: *read
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [entities]
              properties:
                features: {type: [array, "null"], items: *text, description: "`view:feature` or `view:*`."}
                feature_service: *maybe_text
                entities: {$ref: "#/components/schemas/Columns"}
            example: {features: ["movie:*"], entities: {movieId: [1, 2]}}
      responses:
        <<: *failures
        "200":
          description: A NumPy .npy file of `<f4`, with NaN for null.
          headers: *stale
          content: {application/octet-stream: {}}
  /features/views:
    get:
      tags: [features]
      operationId: listViews
      summary: The views and their features
      security: *read
      responses:
        <<: *failures
        "200":
          description: In the order of the configuration.
          content:
            application/json:
              schema:
                type: object
                required: [views]
                properties: {views: {type: array, items: {$ref: "#/components/schemas/View"}}}
  /features/tiles:
    post:
      tags: [features]
      operationId: showEntity
      summary: One entity's features and tiles
      security: *read
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [view, entity]
              additionalProperties: false
              properties: {view: *name, entity: *object}
            example: {view: movie, entity: {movieId: 1}}
      responses:
        <<: *failures
        "200":
          description: Tiles come oldest first. One with no start holds all that is before its end.
          headers: *stale
          content:
            application/json:
              schema:
                type: object
                required: [now, newest_event, features, tiles]
                properties:
                  now: *time
                  newest_event: *maybe_time
                  features: *object
                  tiles:
                    type: array
                    items:
                      type: object
                      required: [start, end, values]
                      properties: {start: *maybe_time, end: *maybe_time, values: *object}
  /features/entities:
    delete:
      tags: [features]
      operationId: erase
      summary: Erase entities from every view
      security: *write
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [entities], properties: {entities: {$ref: "#/components/schemas/Columns"}}}
            example: {entities: {userId: [8]}}
      responses:
        <<: *write_failures
        "200":
          description: No read sees them any more.
          content:
            application/json:
              schema: {type: object, required: [erased, views], properties: {erased: *count, views: *texts}}

  /rankers:
    get:
      tags: [ranking]
      operationId: listRankers
      summary: The rankers, and what each reads
      security: *read
      responses:
        <<: *failures
        "200":
          description: The rankers.
          content:
            application/json:
              schema:
                type: object
                required: [rankers]
                properties:
                  rankers:
                    type: array
                    items:
                      type: object
                      required: [name, keys, context, candidate, searched]
                      properties: {name: *text, keys: *texts, context: *texts, candidate: *texts, searched: *texts}
  /rank:
    post:
      tags: [ranking]
      operationId: rank
      summary: Score candidates by their live features
      security: *read
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [ranker, candidates]
              additionalProperties: false
              properties:
                ranker: *name
                candidates: {$ref: "#/components/schemas/Columns"}
                context: {type: [object, "null"]}
                top: *maybe_count
                explain: *maybe_bool
            example: {ranker: popular, candidates: {movieId: [1, 2]}, top: 1, explain: true}
      responses:
        <<: *failures
        "200":
          description: Best first, ties in the order sent, null scores last.
          headers: *stale
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      required: [index, key, score]
                      properties: {index: *count, key: *object, score: *figure, inputs: *object}
  /feeds:
    get:
      tags: [ranking]
      operationId: listFeeds
      summary: The feeds
      security: *read
      responses:
        <<: *failures
        "200":
          description: In the order of the configuration.
          content:
            application/json:
              schema:
                type: object
                required: [feeds]
                properties:
                  feeds:
                    type: array
                    items:
                      type: object
                      required: [name, index, candidates, ranker, ranker_flag, log, leaves_out_seen]
                      properties:
                        name: *text
                        index: *text
                        candidates: *count
                        ranker: *maybe_text
                        ranker_flag: *maybe_text
                        log: *maybe_text
                        leaves_out_seen: *bool
  /feeds/{name}:
    post:
      tags: [ranking]
      operationId: feed
      summary: What a user should see
      security: [{key: [read]}, {user: []}]
      parameters: [{name: name, in: path, required: true, schema: *name, example: home}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/FeedRequest"}
            example: {user: "7", context: {hour: 21}, top: 1, explain: true}
      responses:
        <<: *failures
        "200":
          description: One page.
          headers: *stale
          content: {application/json: {schema: {$ref: "#/components/schemas/FeedPage"}}}

  /access/changes:
    post:
      tags: [access]
      operationId: changeAccess
      summary: Apply changes, all or none
      security: *write
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AccessChanges"}
            example: {changes: [{op: grant, subject: "user:7", container: team}]}
      responses:
        <<: *write_failures
        "200":
          description: They hold from the next request on.
          content: {application/json: {schema: {type: object, required: [revision], properties: {revision: *count}}}}
  /access/check:
    post:
      tags: [access]
      operationId: checkAccess
      summary: Whether a user may see containers
      security: *read
      requestBody: &question
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [user, containers]
              additionalProperties: false
              properties: {user: *name, containers: *texts}
            example: {user: "7", containers: [team]}
      responses:
        <<: *failures
        "200":
          description: One answer for each container.
          content:
            application/json:
              schema: {type: object, required: [allowed], properties: {allowed: &allowed {type: array, items: *bool}}}
  /access/explain:
    post:
      tags: [access]
      operationId: explainAccess
      summary: The grants and denials that reach a user
      security: *read
      requestBody: *question
      responses:
        <<: *failures
        "200":
          description: A list of rules for each container, the nearest first.
          content:
            application/json:
              schema:
                type: object
                required: [allowed, paths]
                properties:
                  allowed: *allowed
                  paths:
                    type: array
                    items:
                      type: array
                      items:
                        type: object
                        required: [op, subjects, containers]
                        properties: {op: {enum: [grant, deny]}, subjects: *texts, containers: *texts}
  /access/export:
    get:
      tags: [access]
      operationId: exportAccess
      summary: The graph, as changes that rebuild it
      security: *read
      responses:
        <<: *failures
        "200":
          description: The changes.
          headers: {Manx-Revision: {required: true, schema: *count}}
          content: {application/json: {schema: {$ref: "#/components/schemas/AccessChanges"}}}

  /experiments/admin/payload:
    get:
      tags: [experiments]
      operationId: exportFlags
      summary: All flags, as a GrowthBook payload
      security: *admin
      parameters: [*revision]
      responses:
        <<: *failures
        "200":
          description: It can be imported again.
          headers: &etag {ETag: {required: true, schema: *text}}
          content:
            application/json:
              schema:
                type: object
                required: [features, savedGroups, killed, revision]
                properties: {features: *object, savedGroups: *object, killed: *object, revision: *count}
    put:
      tags: [experiments]
      operationId: importFlags
      summary: Import a GrowthBook payload
      security: *admin
      parameters:
        - {name: mode, in: query, schema: {enum: [replace, merge]}, example: merge}
        - *comment
        - *dry_run
        - *if_match
      requestBody:
        required: true
        content: {application/json: {schema: *object, example: {savedGroups: {staff: [ann, bo]}}}}
      responses: *change_responses
  /experiments/admin/flags:
    get:
      tags: [experiments]
      operationId: listFlags
      summary: The flags
      security: *admin
      responses:
        <<: *failures
        "200":
          description: By key.
          content:
            application/json:
              schema:
                type: object
                required: [revision, flags]
                properties:
                  revision: *count
                  flags:
                    type: array
                    items:
                      type: object
                      required: [key, revision, defaultValue, rules, experiments, killed]
                      properties: {key: *text, revision: *count, rules: *count, experiments: *texts, killed: *bool}
  /experiments/admin/flags/{key}:
    parameters: [*flag]
    get:
      tags: [experiments]
      operationId: getFlag
      summary: A flag as it was written
      security: *admin
      parameters: [*revision]
      responses:
        <<: *failures
        "200": {description: A GrowthBook feature., headers: *etag, content: {application/json: {schema: {}}}}
    put:
      tags: [experiments]
      operationId: saveFlag
      summary: Save a flag
      security: *admin
      parameters: *change_options
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: A GrowthBook feature.
              properties: {defaultValue: {}, rules: {type: [array, "null"], items: *object}}
            example: {defaultValue: classic, rules: [{key: checkout-test, variations: [classic, express]}]}
      responses: *change_responses
    delete:
      tags: [experiments]
      operationId: deleteFlag
      summary: Delete a flag
      security: *admin
      parameters: *change_options
      responses: *change_responses
  /experiments/admin/flags/{key}/kill:
    parameters: [*flag]
    post:
      tags: [experiments]
      operationId: killFlag
      summary: Give everybody one value
      security: *admin
      parameters: *change_options
      requestBody:
        content: {application/json: {schema: {type: object, properties: {value: {}}}, example: {value: classic}}}
      responses: *change_responses
  /experiments/admin/flags/{key}/revive:
    parameters: [*flag]
    post:
      tags: [experiments]
      operationId: reviveFlag
      summary: Undo a kill
      security: *admin
      parameters: *change_options
      responses: *change_responses
  /experiments/admin/history:
    get:
      tags: [experiments]
      operationId: listChanges
      summary: The changes to flags
      security: *admin
      parameters:
        - {name: flag, in: query, schema: *text}
        - {name: before, in: query, schema: *count, description: A revision.}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        <<: *failures
        "200":
          description: Newest first.
          content:
            application/json:
              schema:
                type: object
                required: [changes, more]
                properties: {changes: {type: array, items: {$ref: "#/components/schemas/FlagChange"}}, more: *bool}
  /experiments/admin/history/{revision}:
    get:
      tags: [experiments]
      operationId: getChange
      summary: One change, with its `edits`
      security: *admin
      parameters: [{name: revision, in: path, required: true, schema: *count, example: 1}]
      responses:
        <<: *failures
        "200": {description: The change., content: {application/json: {schema: {$ref: "#/components/schemas/FlagChange"}}}}
  /experiments/admin/rollback:
    post:
      tags: [experiments]
      operationId: rollBack
      summary: Bring back a revision, as a new one
      security: *admin
      parameters: *change_options
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [revision], properties: {revision: *count, flag: *maybe_text}}
            example: {revision: 1}
      responses: *change_responses
  /experiments/admin/experiments:
    get:
      tags: [experiments]
      operationId: listExperiments
      summary: Every experiment that has run
      security: *admin
      responses:
        <<: *failures
        "200":
          description: "`flags` are those that run it now."
          content:
            application/json:
              schema:
                type: object
                required: [experiments]
                properties:
                  experiments:
                    type: array
                    items:
                      type: object
                      required: [key, flags, phases]
                      properties:
                        key: *text
                        flags: *texts
                        phases:
                          type: array
                          items:
                            type: object
                            required: [phase, start, variations, weights]
                            properties:
                              {phase: *count, start: *time, variations: *texts, weights: {type: array, items: *figure}}
  /experiments/admin/results/{experiment}:
    get:
      tags: [experiments]
      operationId: results
      summary: Which variation won
      security: *admin
      parameters:
        - {name: experiment, in: path, required: true, schema: *name, example: ranker-test}
        - {name: metrics, in: query, schema: *text, description: "Names, with commas between them. By default all."}
        - {name: control, in: query, schema: *text, description: A variation's key. By default the first.}
        - {name: phase, in: query, schema: *count, description: By default the latest.}
      responses:
        <<: *failures
        "200": {description: The analysis., content: {application/json: {schema: {$ref: "#/components/schemas/Results"}}}}
  /experiments/admin/sticky:
    post:
      tags: [experiments]
      operationId: importSticky
      summary: Import sticky assignments
      security: *admin
      requestBody:
        required: true
        content:
          application/json:
            schema: {description: "A StickyDocument, its JSON as a string, or a list or a map of either."}
            example: {attributeName: id, attributeValue: u1, assignments: {checkout__0: "1"}}
      responses:
        <<: *write_failures
        "200":
          description: They are on disk.
          content:
            application/json:
              schema:
                type: object
                required: [documents, assignments]
                properties: {documents: *count, assignments: *count}
  /experiments/admin/sticky/{attribute}/{value}:
    parameters:
      - {name: attribute, in: path, required: true, schema: *name, example: id}
      - {name: value, in: path, required: true, schema: *name, example: u1}
    get:
      tags: [experiments]
      operationId: getSticky
      summary: A unit's assignments
      security: *admin
      responses: &sticky
        <<: *write_failures
        "200":
          description: What the unit had.
          content: {application/json: {schema: {$ref: "#/components/schemas/StickyDocument"}}}
    delete:
      {tags: [experiments], operationId: forgetSticky, summary: Forget them, security: *admin, responses: *sticky}

components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: The secret of one of the configuration's `keys`.}
    user: {type: http, scheme: bearer, bearerFormat: JWT, description: An end user's token. Its `sub` is the user.}
  responses:
    Refused:
      description: The request cannot be served as it is. The message names the cause.
      content: &error {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Busy:
      description: Starting, stopping, rebuilding or overloaded. Try again.
      headers: {Retry-After: {required: true, schema: *count}}
      content: *error
    DiskFull: {description: The disk has less room than `disk_free_min`., content: *error}
  schemas:
    Error:
      type: object
      required: [error]
      properties: {error: {type: object, required: [code, message], properties: {code: *name, message: *name}}}
    Field: {type: object, required: [name, type], properties: {name: *text, type: *text}}
    Columns: {type: object, description: "Lists of one length, by name.", additionalProperties: {}}
    View:
      type: object
      required: [name, stream, key, features]
      properties:
        name: *text
        stream: *maybe_text
        key: {type: array, items: {$ref: "#/components/schemas/Field"}}
        features:
          type: array
          items:
            type: object
            required: [name, type, aggregate, window_seconds]
            properties: {name: *text, type: *text, aggregate: *text, window_seconds: *maybe_count}
    FeedRequest:
      type: object
      additionalProperties: false
      properties:
        user: {type: [string, integer, "null"], description: "Required, unless a user's JWT names one."}
        context: {type: [object, "null"], description: "Values, further keys and flag attributes."}
        query: {type: [object, "null"], description: In OpenSearch's query language.}
        top: {<<: *maybe_count, default: 10}
        cursor: {<<: *maybe_text, description: From the page before.}
        max_per: {type: [object, "null"], maxProperties: 8, additionalProperties: {type: integer, minimum: 1}}
        include_seen: *maybe_bool
        explain: *maybe_bool
        ranker: {<<: *maybe_text, description: In place of the flag's. No exposure is logged.}
        preview: {<<: *maybe_bool, description: Logs nothing.}
    FeedPage:
      type: object
      required: [ranker, items, cursor]
      additionalProperties: false
      properties:
        ranker: *text
        items:
          type: array
          items:
            type: object
            required: [id, score, source]
            properties: {id: *text, score: *figure, source: *object, inputs: *object}
        cursor: {<<: *maybe_text, description: Null on the last page.}
        explain:
          type: object
          required: [candidates, seen, over_max_per]
          properties:
            candidates: *count
            seen: *count
            over_max_per: *count
            flag: {type: object, required: [source], properties: {source: *text, experiment: *text, variation: *text}}
        warnings: *texts
    AccessChanges:
      type: object
      required: [changes]
      additionalProperties: false
      properties:
        changes:
          type: array
          items:
            oneOf:
              - type: object
                required: [op, member, group]
                additionalProperties: false
                properties:
                  op: {enum: [join, leave]}
                  member: {type: string, pattern: "^(user|group):"}
                  group: {type: string, pattern: "^group:"}
              - type: object
                required: [op, subject, container]
                additionalProperties: false
                properties:
                  op: {enum: [grant, revoke, deny, undeny]}
                  subject: {type: string, pattern: "^(user:|group:|everyone$)"}
                  container: *text
              - type: object
                required: [op, container, parent]
                additionalProperties: false
                properties: {op: {const: move}, container: *text, parent: *maybe_text, inherit: *maybe_bool}
              - type: object
                required: [op, container]
                additionalProperties: false
                properties: {op: {const: remove}, container: *text}
    Saved:
      type: object
      required: [revision, changed, flags, saved_groups, warnings]
      properties: {revision: *count, changed: *bool, flags: *texts, saved_groups: *texts, warnings: *texts}
    FlagChange:
      type: object
      required: [revision, time, who, action, comment, flags, saved_groups]
      properties:
        revision: *count
        time: *time
        who: *maybe_text
        action: *text
        comment: *text
        flags: *texts
        saved_groups: *texts
        edits: *object
    StickyDocument:
      type: object
      required: [attributeName, attributeValue, assignments]
      properties: {attributeName: *text, attributeValue: *text, assignments: {type: object, additionalProperties: *text}}
    Estimate:
      type: [object, "null"]
      required: [estimate, se, p, ci, sequential_p, sequential_ci]
      properties:
        estimate: *figure
        se: *figure
        p: *figure
        ci: &interval {type: array, minItems: 2, maxItems: 2, items: *figure}
        sequential_p: *figure
        sequential_ci: *interval
    Comparisons:
      type: object
      description: By variation.
      additionalProperties:
        type: object
        required: [absolute, relative]
        properties:
          absolute: {$ref: "#/components/schemas/Estimate"}
          relative: {$ref: "#/components/schemas/Estimate"}
          verdict: {enum: [higher, lower, higher_at_planned_end, lower_at_planned_end, unclear, untrusted, no_estimate]}
    Results:
      type: object
      required: [control, units, srm, metrics, warnings, phase, days]
      properties:
        control: *text
        units: {type: object, additionalProperties: *count}
        srm: {type: object, required: [flagged], properties: {chi2: *figure, p: *figure, flagged: *bool}}
        metrics:
          type: object
          additionalProperties:
            type: object
            required: [groups, versus_control]
            properties:
              groups:
                type: object
                additionalProperties: {type: object, properties: {sum: *figure, mean: *figure, variance: *figure}}
              versus_control: {$ref: "#/components/schemas/Comparisons"}
              cuped: {type: object, properties: {versus_control: {$ref: "#/components/schemas/Comparisons"}}}
        warnings: {type: array, items: {type: object, required: [code, message], properties: {code: *text, message: *text}}}
        phase: {type: object, properties: {number: *count, count: *count, start: *maybe_time, end: *maybe_time}}
        days: {type: array, items: *object}
