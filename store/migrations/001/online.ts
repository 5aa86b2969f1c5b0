export const online = `
-- The period that each routine was last started for.
create table routine (
  suite text not null references suite,
  name text not null,
  period text not null,
  primary key (suite, name)
);

-- Its traffic is null until the day has had a run of its own, and not just of its arrivals.
create table online_day (
  suite text collate "C" not null,
  day date not null,
  complete boolean not null default false,
  conversations integer not null default 0,
  errors integer not null default 0,
  traffic json,
  signals json not null default '[]',
  unscored_because json not null default '[]',
  calls integer not null default 0,
  usd double precision default 0,
  arrivals_to timestamptz,
  arrivals_classified integer not null default 0,
  primary key (suite, day)
);

-- Only those that are sampled count toward a rate. The others were judged for a signal, or as they arrived.
create table online_result (
  suite text collate "C" not null,
  day date not null,
  conversation_id text collate "C" not null,
  trace_id text,
  category text not null,
  sampled boolean not null,
  outcome text not null default 'unscored',
  grader text,
  judge_model text,
  rubric_version text,
  failed text[],
  reasons json,
  as_of timestamptz,
  judged_at timestamptz,
  tries integer not null default 0,
  primary key (suite, day, conversation_id)
);
create index on online_result (suite, conversation_id);
create index on online_result (suite, judged_at) where outcome = 'fail';

create view judge_result as
select conversation_id, trace_id, category, day as judged_on, outcome as verdict, judge_model, rubric_version, suite
from online_result where sampled and outcome in ('pass', 'fail');

create table alert (
  id integer generated always as identity primary key,
  suite text not null references suite,
  kind text not null,
  category text,
  subject text,
  text text not null,
  evidence json not null,
  opened_on date not null,
  opened_at timestamptz not null default now(),
  closed_at timestamptz,
  closed_because text
);
create unique index one_open_alert on alert (suite, kind, coalesce(category, ''), coalesce(subject, '')) where closed_at is null;
create index on alert (suite, opened_on);

-- A conversation that someone has read: confirmed as a golden case, or dismissed with none.
create table review (
  suite text collate "C" not null,
  conversation_id text collate "C" not null,
  user_hash text,
  golden json,
  by text not null,
  at timestamptz not null default clock_timestamp(),
  primary key (suite, conversation_id)
);

create table case_arrival (
  suite text not null references suite,
  id text not null,
  founding boolean not null,
  at timestamptz not null default now(),
  primary key (suite, id)
);

create table label_round (
  id integer generated always as identity primary key,
  suite text not null references suite,
  purpose text not null,
  day date not null,
  population json not null,
  unique (suite, purpose, day)
);

create table label_task (
  round_id integer not null references label_round,
  position integer not null,
  conversation_id text collate "C" not null,
  category text not null,
  judged text not null,
  primary key (round_id, position)
);

create table label (
  round_id integer not null,
  position integer not null,
  by text not null,
  label text not null,
  at timestamptz not null default now(),
  primary key (round_id, position, by),
  foreign key (round_id, position) references label_task
);

-- Calibrations, runs of the baseline and weekly notes, each under a key that covers what it was made from.
create table health (
  suite text not null references suite,
  kind text not null,
  key text not null,
  content json not null,
  at timestamptz not null default now(),
  seen_at timestamptz not null default clock_timestamp(),
  primary key (suite, kind, key)
);
`;
