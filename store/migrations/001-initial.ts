// Text from users and models is held as json, not jsonb or text: json keeps key order and can hold a NUL.
export const initial = `
create table setting (
  key text primary key,
  value text not null
);
insert into setting values ('redaction_key', gen_random_uuid()::text || gen_random_uuid()::text);

create table token (
  hash text primary key,
  name text not null,
  role text not null,
  created_at timestamptz not null default now()
);

create table release (
  id text primary key,
  base_url text not null,
  model text not null,
  content json not null
);

create table suite_version (
  id text primary key,
  config json not null,
  models json not null,
  content json not null
);

create table suite (
  name text primary key,
  version_id text not null references suite_version,
  release_id text not null references release,
  judge_id text references release,
  route_asked_at timestamptz
);

create table rollout (
  id text primary key,
  suite text not null references suite,
  version_id text not null references suite_version,
  baseline_id text not null references release,
  candidate_id text not null references release,
  judge_id text references release,
  percent double precision not null,
  uncalibrated_because text,
  retest_of text references rollout,
  canary_since timestamptz,
  plan json not null,
  started_by text not null,
  started_at timestamptz not null default clock_timestamp(),
  place json,
  progress json,
  ending text,
  ended_because text,
  ended_at timestamptz
);
create unique index one_open_rollout_per_suite on rollout (suite) where ending is null;
create index on rollout (suite, started_at);

create table route (
  suite text primary key references suite,
  baseline_id text not null references release,
  canary_id text references rollout,
  lease_until timestamptz,
  check ((canary_id is null) = (lease_until is null))
);

create table evidence (
  id text not null,
  rollout_id text not null references rollout,
  step text not null,
  look integer not null,
  verdict text not null,
  gate json not null,
  at timestamptz not null default now(),
  primary key (rollout_id, look)
);

create table decision (
  rollout_id text not null references rollout,
  id text not null,
  kind text not null,
  by text not null,
  role text not null,
  step text,
  evidence text,
  reason text,
  percent double precision,
  at timestamptz not null,
  outcome text not null,
  answer text,
  primary key (rollout_id, id)
);

-- What Temporal has yet to be told: a rollout to start, or a decision to signal.
create table outbox (
  seq integer generated always as identity primary key,
  rollout_id text not null references rollout,
  decision_id text
);

create table notice (
  seq integer generated always as identity primary key,
  key text not null unique,
  kind text not null,
  suite text,
  rollout_id text references rollout,
  text text not null,
  at timestamptz not null default clock_timestamp()
);
create index on notice (rollout_id);

-- The channels that are on. Their URLs and secrets stay in the workers' environment.
create table channel (
  name text primary key,
  free_at timestamptz not null default now()
);

create table delivery (
  id uuid primary key default gen_random_uuid(),
  notice_seq integer not null references notice on delete cascade,
  channel text not null,
  state text not null default 'pending',
  attempts integer not null default 0,
  due_at timestamptz not null default now(),
  failure text,
  unique (notice_seq, channel)
);
create index on delivery (channel, notice_seq) where state = 'pending';

-- Deliveries commit with their notice, so none is missed, and a channel gets nothing from before it was on.
create function add_deliveries() returns trigger language plpgsql as $$
begin
  insert into delivery (notice_seq, channel) select new.seq, name from channel;
  return null;
end $$;
create trigger add_deliveries after insert on notice for each row execute function add_deliveries();

-- What is known of each model that has been in use.
create table model (
  base_url text not null,
  name text not null,
  listed_retires_on text,
  gone boolean not null default false,
  answered_by text,
  answered_at timestamptz,
  primary key (base_url, name)
);

create table calendar_link (
  id text primary key,
  hash text not null unique,
  name text not null,
  created_by text not null,
  created_at timestamptz not null default now()
);

-- Each event as the feed last gave it, since a calendar app takes a change only with a higher sequence.
create table calendar_event (
  uid text primary key,
  day text not null,
  summary text not null,
  description text not null,
  sequence integer not null default 0,
  revised_at timestamptz not null default now()
);

create table audit (
  seq bigint generated always as identity primary key,
  at timestamptz not null default clock_timestamp(),
  actor text not null,
  action text not null,
  subject text not null,
  detail json not null
);

create function refuse_change() returns trigger language plpgsql as $$
begin
  raise exception '% is append-only', tg_table_name;
end $$;
create trigger append_only before update or delete or truncate on audit execute function refuse_change();
create trigger append_only before update or delete or truncate on evidence execute function refuse_change();

-- Answers and grades of the golden set.
create table ledger (
  key text primary key,
  value json not null
);

-- Written for every request, so it has no foreign key to check, and short rows are not compressed.
create table conversation (
  suite text collate "C" not null,
  id text collate "C" not null,
  source text not null,
  messages json not null,
  parts json not null,
  params json not null,
  complete boolean not null,
  hosted_tools boolean not null,
  category text,
  user_hash text,
  trace_id text,
  model text,
  release_id text,
  arm text,
  rollout_id text,
  fault text,
  input_tokens double precision,
  output_tokens double precision,
  latency_ms double precision,
  at timestamptz not null,
  primary key (suite, id)
) with (toast_tuple_target = 8000);
do $$ begin
  alter table conversation alter messages set compression lz4, alter params set compression lz4;
exception when feature_not_supported then
  -- The default compression is several times slower, and works as well.
  null;
end $$;
create index on conversation (suite, at);
create index on conversation (rollout_id, arm, at) where rollout_id is not null;
create index on conversation (user_hash) where user_hash is not null;

-- Which release holds each response that a provider has stored.
create table response_link (
  suite text collate "C" not null,
  id text collate "C" not null,
  conversation_id text not null,
  release_id text not null,
  arm text not null,
  rollout_id text,
  instructed boolean not null,
  at timestamptz not null default now(),
  primary key (suite, id)
);
create index on response_link (suite, at);

-- What users did, such as a thumbs-down. It may come before its conversation.
create table signal (
  suite text collate "C" not null,
  conversation_id text collate "C" not null,
  name text not null,
  at timestamptz not null default now(),
  primary key (suite, conversation_id, name)
);
create index on signal (suite, at);

-- What each step of a rollout has paid for.
create table spend (
  rollout_id text not null references rollout,
  step text not null,
  calls integer not null,
  usd double precision,
  primary key (rollout_id, step)
);

-- Traffic that was seen and not stored.
create table loss (
  suite text not null,
  reason text not null,
  count double precision not null,
  primary key (suite, reason)
);

-- The conversations that a shadow or a canary drew, and what became of each.
create table sample (
  rollout_id text not null references rollout,
  step text not null,
  conversation_id text collate "C" not null,
  look integer not null,
  arm text not null,
  category text,
  outcome text not null default 'unscored',
  as_of timestamptz,
  faulted text,
  figures jsonb,
  detail json,
  primary key (rollout_id, step, conversation_id)
);
create index on sample (conversation_id);

-- What is known of each span, redacted, for the rest of its trace to find. Deleting a conversation deletes its calls.
create table span (
  trace_id text collate "C" not null,
  id text collate "C" not null,
  suite text collate "C",
  conversation_id text collate "C",
  content json not null,
  at timestamptz not null default now(),
  primary key (trace_id, id),
  foreign key (suite, conversation_id) references conversation on delete cascade
);
create index on span (suite, conversation_id) where conversation_id is not null;
create index on span (at);
`;
