export const control = `
create table setting (
  key text primary key,
  value text not null
);
insert into setting values ('redaction_key', gen_random_uuid()::text || gen_random_uuid()::text);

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
  route_asked_at timestamptz,
  created_at timestamptz not null default now()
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
  about text,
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

create index on audit (subject, seq);
create index on audit (actor, seq);
create index on audit (action, seq);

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
`;
