export const access = `
-- A token with no list of suites reaches them all.
create table token (
  id text primary key,
  hash text not null unique,
  name text not null,
  role text not null,
  suites text[],
  created_by text not null,
  created_at timestamptz not null default now(),
  expires_at timestamptz,
  revoked_at timestamptz
);

-- Someone who has signed in by OIDC. An account keeps its first name, and no other account can take it.
create table person (
  issuer text not null,
  subject text not null,
  name text not null unique,
  roles text[] not null,
  signed_in_at timestamptz not null,
  primary key (issuer, subject)
);

create table session (
  hash text primary key,
  token_id text references token on delete cascade,
  person text references person (name) on delete cascade,
  expires_at timestamptz not null,
  check ((token_id is null) <> (person is null))
);

create table sign_in_link (
  hash text primary key,
  token_id text not null references token on delete cascade,
  expires_at timestamptz not null
);
`;
