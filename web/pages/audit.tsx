import type { VNode } from 'preact';
import type { AuditView } from '../../api/audit/endpoints.ts';
import { formatLocalTime } from '../../format/time.ts';
import { useFetch, withQuery } from '../api.ts';
import { Button, Field, formValues } from '../components/controls.tsx';
import { Empty, Loaded, Page, Table } from '../components/layout.tsx';
import { navigate, rolloutPath } from '../router.ts';

const FILTERS = { actor: 'Who', action: 'Action', subject: 'Subject' };

function detailText(detail: object): string {
  return Object.entries(detail)
    .filter(([, value]) => value != null && String(value) !== '')
    .map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join(' · ');
}

export function AuditPage({ query }: { query: URLSearchParams }): VNode {
  const filters = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, query.get(name)]));
  const data = useFetch<AuditView>(withQuery('/api/audit', { ...filters, before: query.get('before'), limit: 50 }));
  return (
    <Page
      title="Audit log"
      aside={
        <a class="button" href={withQuery('/api/audit.csv', filters)} download>
          Export as CSV
        </a>
      }
    >
      <form
        class="row end"
        onSubmit={(event) => {
          event.preventDefault();
          navigate(withQuery('/audit', formValues(event.currentTarget)));
        }}
      >
        {Object.entries(FILTERS).map(([name, label]) => (
          <Field key={name} label={label}>
            <input name={name} defaultValue={query.get(name) ?? ''} />
          </Field>
        ))}
        <Button>Filter</Button>
      </form>
      <Loaded data={data}>
        {({ entries, more }) => (
          <div class="card stack">
            {entries.length === 0 ? (
              <Empty>No entry matches.</Empty>
            ) : (
              <Table
                label="Audit log"
                columns={['When', 'Who', 'Action', 'Subject', 'Detail']}
                rows={entries.map(({ at, actor, action, subject, detail }) => [
                  formatLocalTime(at),
                  actor,
                  <code>{action}</code>,
                  /^(rollout|decision)\./.test(action) ? <a href={rolloutPath(subject)}>{subject}</a> : subject,
                  <p class="prose muted small">{detailText(detail)}</p>,
                ])}
              />
            )}
            {more && (
              <div class="row">
                <a class="button" href={withQuery('/audit', { ...filters, before: entries.at(-1)?.seq })}>
                  Older entries
                </a>
              </div>
            )}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
