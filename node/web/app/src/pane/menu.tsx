// What can be done with a whole Pane.

import { useState } from 'preact/hooks';
import type { FleetPane, FleetPanel } from '../api';
import { change } from '../core/link';
import { go } from '../core/place';
import { useStore } from '../core/store';
import { shown } from '../core/words';
import { agentOf, nameOf, overview } from '../core/workspace';
import { useAccepting } from '../review/ship';
import { useChoices } from '../ui/hooks';
import { Choice, Form, openSheet, refusal, Sheet } from '../ui/sheet';
import { TakeOver } from './takeover';

function HandOff({ pane }: { pane: FleetPane }) {
  const awake = useStore(overview)?.machines.filter(({ machine, stale }) => !stale && machine !== pane.machine) ?? [];
  const others = useChoices(awake, ({ machine }) => machine);
  const [chosen, setChosen] = useState<string>();
  const { accept, note } = useAccepting();
  const to = chosen ?? others[0]?.machine ?? '';
  const run = async (opId: string, tell: (step: string) => void) => {
    tell('Handing off. It goes on if you leave.');
    const result = await change('handoff', { opId, pane: pane.id, destination: [to], live: true, accept }).catch(note);
    if (result.error) await note(result.error);
    if (result.state !== 'done') return `The handoff is ${result.state}.`;
    go({ pane: result.pane?.id });
    return [`Handed ${pane.name} off to ${to}.`, result.blocked?.message, ...(result.warnings ?? [])].filter(Boolean).join(' ');
  };
  return (
    <Form title={`Hand ${nameOf(pane)} off`} verb={accept ? 'Take these changes, and hand off' : 'Hand off'} run={run} disabled={!to}>
      <p>{to ? 'The agent moves, with its files and its conversation.' : 'No other machine is awake.'}</p>
      <label hidden={!to}>
        To
        <select value={to} onChange={(event) => setChosen(event.currentTarget.value)}>
          {others.map(({ machine }) => (
            <option key={machine} value={machine}>
              {shown(machine)}
            </option>
          ))}
        </select>
      </label>
    </Form>
  );
}

function Archive({ pane }: { pane: FleetPane }) {
  const [force, setForce] = useState(false);
  const run = async (opId: string) => {
    const result = await change('panes archive', { opId, pane: pane.id, force, source: 'user' });
    setForce(Boolean(result.blocked));
    if (!result.ok) throw refusal(result.blocked?.message ?? 'its worktree could not be removed');
    go({});
    return `Archived ${pane.name}.`;
  };
  return (
    <Form title={`Archive ${nameOf(pane)}`} verb={force ? 'Archive it anyway' : 'Archive'} dangerous={force} run={run}>
      <p>Its programs end and its worktree goes. The branch, uncommitted work and ignored files are kept, and it can be restored.</p>
    </Form>
  );
}

function Close({ panel }: { panel: FleetPanel }) {
  const run = async (opId: string) => {
    await change('panels close', { opId, panel: panel.id });
    return '';
  };
  return (
    <Form title={`Close ${shown(panel.title)}`} verb="Close it" dangerous run={run}>
      <p>Its program ends.</p>
    </Form>
  );
}

export function Menu({ pane, panel }: { pane: FleetPane; panel?: FleetPanel }) {
  if (pane.stale) return <TakeOver pane={pane} panel={panel} />;
  return (
    <Sheet title={nameOf(pane)}>
      {agentOf(pane) && (
        <Choice title="Hand off" hint="Move the agent to another machine" onClick={() => openSheet(<HandOff pane={pane} />)} />
      )}
      {pane.repo && <Choice title="Archive" hint="Put the Pane away" onClick={() => openSheet(<Archive pane={pane} />)} />}
      {panel && (
        <Choice title={`Close ${shown(panel.title)}`} hint="End this terminal" onClick={() => openSheet(<Close panel={panel} />)} />
      )}
    </Sheet>
  );
}
