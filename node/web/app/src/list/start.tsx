import { useState } from 'preact/hooks';
import type { Overview } from '../api';
import { attachmentsOf, forgetPhotos, PhotoButton, Thumbnails } from '../chat/photos';
import { change } from '../core/link';
import { go } from '../core/place';
import { kept, useStore } from '../core/store';
import { AGENTS, agentTitle, shown } from '../core/words';
import { overview } from '../core/workspace';
import { useChoices } from '../ui/hooks';
import { Empty, TextBox } from '../ui/parts';
import { Form, Sheet } from '../ui/sheet';

/** The agent and the place stay for the next task. */
const form = kept('start', { task: '', photos: [] as string[], agent: 'claude', where: '' });

/** Each repository on its own machine, and then on each machine that has none of its name, and would be sent it. */
function placesOf({ repos, machines }: Overview) {
  const awake = repos.filter(({ stale }) => !stale);
  const firsts = awake.filter((repo) => awake.find(({ name }) => name === repo.name) === repo);
  const lacks = (machine: string, name: string) => !awake.some((repo) => repo.machine === machine && repo.name === name);
  const sent = firsts.flatMap((repo) =>
    machines.filter(({ machine, stale }) => !stale && lacks(machine, repo.name)).map(({ machine }) => ({ ...repo, sendTo: machine })),
  );
  return [...awake.map((repo) => ({ ...repo, sendTo: undefined })), ...sent].map((place) => ({
    ...place,
    key: `${place.sendTo ?? place.machine}/${place.name}/${place.id}`,
    title: place.sendTo ? `${place.name} on ${place.sendTo}, from ${place.machine}` : `${place.name} on ${place.machine}`,
  }));
}

export function Start() {
  const all = useStore(overview);
  const { task, photos, agent, where } = useStore(form);
  const [name, setName] = useState('');
  const edit = (changes: Partial<typeof form.value>) => form.update((old) => ({ ...old, ...changes }));
  const places = useChoices(all ? placesOf(all) : [], ({ key }) => key);
  const chosen = places.find(({ key }) => key === where) ?? places[0];
  const inUse = all?.panes.flatMap((pane) => pane.panels.flatMap((panel) => panel.agentType ?? [])) ?? [];
  const agents = [...new Set([...Object.keys(AGENTS), ...inUse])].filter((type) => type !== 'acp' && type !== 'program');
  if (!chosen) {
    return (
      <Sheet title="Start a task">
        <Empty>
          No machine that is awake has a repository yet. In one, run: <code>runpane repos add --path .</code>
        </Empty>
      </Sheet>
    );
  }
  const run = async (opId: string, tell: (step: string) => void) => {
    const request = {
      opId,
      agent,
      task,
      name: name.trim(),
      on: chosen.machine,
      repo: String(chosen.id),
      sendTo: chosen.sendTo,
      noWait: true,
    };
    const attachments = await attachmentsOf(photos);
    const started = await change('start', { ...request, attachments }, { onItem: ({ step }) => step && tell(step) });
    forgetPhotos(photos);
    edit({ task: '', photos: [] });
    go({ pane: started.paneId, panel: started.panelId });
    return started.warnings?.map(({ message }) => message).join(' ') ?? '';
  };
  return (
    <Form title="Start a task" verb="Start" run={run} disabled={photos.length > 0 && !task.trim()}>
      <TextBox
        class="tall"
        aria-label="Task"
        placeholder="What is to be done?"
        value={task}
        onInput={(event) => edit({ task: event.currentTarget.value })}
      />
      <div class="row">
        <PhotoButton count={photos.length} add={(added) => edit({ photos: [...form.value.photos, ...added] })} />
        <Thumbnails ids={photos} remove={(id) => edit({ photos: photos.filter((other) => other !== id) })} />
      </div>
      <label>
        Where
        <select value={chosen.key} onChange={(event) => edit({ where: event.currentTarget.value })}>
          {places.map(({ key, title }) => (
            <option key={key} value={key}>
              {shown(title)}
            </option>
          ))}
        </select>
      </label>
      <label>
        Agent
        <select value={agent} onChange={(event) => edit({ agent: event.currentTarget.value })}>
          {agents.map((type) => (
            <option key={type} value={type}>
              {agentTitle(type)}
            </option>
          ))}
        </select>
      </label>
      <label>
        Name
        <input
          placeholder="From the task's first words"
          autocapitalize="none"
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
        />
      </label>
    </Form>
  );
}
