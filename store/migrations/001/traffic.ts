export const traffic = `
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
  classified boolean not null default false,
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
-- The condition keeps such an index from a query that names no time. Else, for a suite that is newer than the
-- statistics, the planner finds one id by reading the whole suite. The category lets a forecast leave the rows unread.
create index on conversation (suite, at) include (category) where at is not null;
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
create index on response_link (suite, at) where at is not null;

-- What users did, such as a thumbs-down. It may come before its conversation.
create table signal (
  suite text collate "C" not null,
  conversation_id text collate "C" not null,
  name text not null,
  at timestamptz not null default now(),
  primary key (suite, conversation_id, name)
);
create index on signal (suite, at) where at is not null;

-- The conversation that each trace was a part of, and the signals that wait for theirs.
create table trace (
  suite text collate "C" not null,
  id text collate "C" not null,
  conversation_id text collate "C" not null,
  primary key (suite, id),
  foreign key (suite, conversation_id) references conversation on delete cascade
);
create index on trace (suite, conversation_id);

create table trace_signal (
  suite text collate "C" not null,
  trace_id text collate "C" not null,
  name text not null,
  at timestamptz not null default now(),
  primary key (suite, trace_id, name)
);

-- What each attempt has paid for. The attempts of one scope share a budget. A routine's have no rollout and no step.
create table spend (
  scope text not null,
  attempt text not null,
  rollout_id text references rollout,
  step text,
  calls integer not null,
  usd double precision,
  began_at timestamptz not null default now(),
  primary key (scope, attempt)
);
create index on spend (rollout_id);

-- The workers that are calling each provider, and the gap between calls that each believes it needs.
create table pace (
  url text not null,
  worker text not null,
  gap_ms double precision not null,
  until timestamptz not null,
  primary key (url, worker)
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
