// What is read and not typed into: a Pane's diff, a file, an address.

import { el, explain, toast } from './dom.js';
import { call, fromBase64 } from './link.js';

// MAX_LINES keeps a huge file from freezing a phone.
const MAX_LINES = 20000;

// later returns a node that is filled once a call has answered.
function later(command, request, draw) {
  const node = el('div.reading', {}, el('p.empty', {}, 'Loading…'));
  call(command, request).then(
    (result) => node.replaceChildren(...[draw(result)].flat().filter(Boolean)),
    (error) => node.replaceChildren(el('p.empty', {}, explain(error))));
  return node;
}

const line = (kind, number, text) => el(`div.line.${kind}`, {}, el('span.number', {}, String(number)), el('span', {}, text));

const cutShort = () => el('p.empty', {}, 'The rest is too long to show here.');

// splitPatch returns each file's heading and its numbered lines.
function splitPatch(lines) {
  const files = [];
  let number = null;
  for (const text of lines) {
    const file = files.at(-1), hunk = /^@@ -\d+(?:,\d+)? \+(\d+)/.exec(text);
    if (text.startsWith('diff --git ')) {
      files.push({ heading: text, lines: [] });
      number = null;
    } else if (hunk) {
      number = Number(hunk[1]);
      file.lines.push(line('hunk', '', text));
    } else if (number !== null && text) {
      file.lines.push(line({ '+': 'plus', '-': 'minus' }[text[0]] ?? '', '+ '.includes(text[0]) ? number++ : '', text));
    } else if (/^(Binary files|rename|new mode) /.test(text)) {
      file.lines.push(line('hunk', '', text));
    }
  }
  return files;
}

const counts = ({ additions, deletions }) => [el('span.added', {}, `+${additions}`), el('span.removed', {}, `−${deletions}`)];

export const drawDiff = (pane) => later('panes diff', { pane: pane.id }, (diff) => {
  if (!diff.files.length) return el('p.empty', {}, 'Nothing has changed since this Pane left its base branch.');
  const lines = (diff.patch ?? '').split('\n');
  return [
    el('div.bar', {}, el('b', {}, `${diff.files.length} ${diff.files.length === 1 ? 'file' : 'files'} changed`), counts(diff)),
    ...splitPatch(lines.slice(0, MAX_LINES)).map(({ heading, lines }) => {
      const file = diff.files.find((f) => heading === `diff --git a/${f.oldPath ?? f.path} b/${f.path}`);
      return el('details', { open: true },
        el('summary', {}, el('b', {}, file?.path ?? heading.slice('diff --git '.length)), file && counts(file)), el('div.code', {}, lines));
    }),
    (diff.truncated || lines.length > MAX_LINES) && cutShort(),
  ];
});

function drawSource(text, truncated) {
  const lines = text.replace(/\n$/, '').split('\n');
  return [el('div.code', {}, lines.slice(0, MAX_LINES).map((text, i) => line('', i + 1, text))), (truncated || lines.length > MAX_LINES) && cutShort()];
}

function drawFile({ mediaType, data, bytes, truncated }, title) {
  if (mediaType.startsWith('image/')) return el('img', { alt: title, src: `data:${mediaType};base64,${data}` });
  if (!mediaType.startsWith('text/')) return el('p.empty', {}, `A binary file of ${bytes} bytes.`);
  const text = fromBase64(data);
  if (mediaType !== 'text/html') return drawSource(text, truncated);
  const frame = el('iframe', { title, sandbox: 'allow-scripts', src: 'preview.html' });
  frame.addEventListener('load', () => frame.contentWindow.postMessage(text, '*'), { once: true });
  return [frame, el('details', {}, el('summary', {}, 'Source'), drawSource(text, truncated))];
}

// An address is loaded only when the person asks, since an agent may have chosen it.
function drawAddress({ url, title }, pane) {
  if (!/^https?:\/\//i.test(url)) return el('p.empty', {}, url);
  const { hostname, port } = URL.canParse(url) ? new URL(url) : {};
  const node = el('div.reading', {}, el('div.empty', {},
    el('code', {}, url),
    el('div.row', {},
      el('button.primary', { onclick: () => node.replaceChildren(el('iframe', { title, sandbox: 'allow-scripts allow-forms allow-same-origin', src: url })) }, 'Show here'),
      el('a.button', { href: url, target: '_blank', rel: 'noopener noreferrer' }, 'Open in a new tab')),
    ['localhost', '127.0.0.1'].includes(hostname) && port && [
      el('span', {}, `It is served on ${pane.machine}. From another machine, first run:`),
      el('code', {}, `runpane workspace forward ${pane.machine} ${port}`),
    ]));
  return node;
}

export function drawTab(tab, pane, readOnly) {
  const close = () => call('panels close', { panel: tab.id }).catch((error) => toast('failed', 'Not closed', explain(error)));
  return [
    el('div.bar', {}, el('b', {}, tab.filePath ?? tab.url), !readOnly && el('button.quiet', { onclick: close, ariaLabel: 'Close the tab' }, '✕')),
    tab.filePath ? later('panels preview', { panel: tab.id }, (file) => drawFile(file, tab.title)) : drawAddress(tab, pane),
  ];
}
