#include "media/cluster/tables.h"

namespace manx::media {

postgres::Part Tables() {
  return {"media", {R"sql(
    CREATE TABLE media_assemblies (
      key text PRIMARY KEY,
      type text,  -- As lists name it. NULL while its id is only claimed.
      account text,
      nonce text,
      created bigint NOT NULL DEFAULT 0,
      ended bigint NOT NULL DEFAULT 0,
      item text,    -- What lists show.
      record text,  -- Once it has ended.
      owes_notification boolean NOT NULL DEFAULT false,
      has_files boolean NOT NULL DEFAULT true);
    CREATE UNIQUE INDEX ON media_assemblies (account, nonce) WHERE nonce <> '';
    CREATE INDEX ON media_assemblies (account, created);
    CREATE INDEX ON media_assemblies (created);
    CREATE INDEX ON media_assemblies (has_files, ended);

    -- The journals of those that run.
    CREATE TABLE media_entries (
      key text REFERENCES media_assemblies ON DELETE CASCADE,
      number bigint,
      entry text NOT NULL,
      PRIMARY KEY (key, number));

    -- In this table and the next, the node that knows `lease` has the row until `due`, and reports its `progress`.
    CREATE TABLE media_jobs (
      id text PRIMARY KEY,
      key text NOT NULL REFERENCES media_assemblies ON DELETE CASCADE,
      lane bigint NOT NULL,
      what text NOT NULL,
      bytes bigint NOT NULL,
      place timestamptz NOT NULL,
      deaths bigint NOT NULL DEFAULT 0,
      lease text,
      due timestamptz NOT NULL,
      progress bigint NOT NULL DEFAULT 0);
    CREATE INDEX ON media_jobs (lane, place);
    CREATE INDEX ON media_jobs (key, lease);

    CREATE TABLE media_uploads (
      id text PRIMARY KEY,
      key text NOT NULL REFERENCES media_assemblies ON DELETE CASCADE,
      saved bigint NOT NULL DEFAULT 0,
      fingerprint bytea,
      wanted boolean NOT NULL DEFAULT false,  -- By a later request, on another node.
      lease text,
      due timestamptz NOT NULL DEFAULT now(),
      progress bigint NOT NULL DEFAULT 0);
    CREATE INDEX ON media_uploads (key);

    CREATE TABLE media_pieces (
      folder text,
      name text,
      start bigint,
      size bigint NOT NULL,
      object text NOT NULL,
      PRIMARY KEY (folder, name, start));
    CREATE INDEX ON media_pieces (object);

    -- Objects that a piece has let go of.
    CREATE TABLE media_trash (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, object text NOT NULL);
    CREATE FUNCTION media_let_go() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS
      'BEGIN INSERT INTO media_trash (object) VALUES (OLD.object); RETURN NULL; END';
    CREATE TRIGGER media_let_go AFTER DELETE OR UPDATE OF object ON media_pieces
      FOR EACH ROW WHEN (OLD.size > 0) EXECUTE FUNCTION media_let_go();

    CREATE TABLE media_shelves (
      shelf text,
      id text,
      account text NOT NULL,
      name text NOT NULL,     -- A digest.
      outline text NOT NULL,  -- This and the next are sealed.
      entry text NOT NULL,
      PRIMARY KEY (shelf, id),
      UNIQUE (shelf, account, name));

    -- The keys with which things may be sealed: 'configured', and 'drawn', which lies in the bucket as `object`.
    CREATE TABLE media_keys (origin text PRIMARY KEY, object text NOT NULL, proof text NOT NULL);
  )sql"}};
}

}  // namespace manx::media
