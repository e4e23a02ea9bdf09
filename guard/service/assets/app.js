// The pages work without this, but for Try it. It only ever sets text, or moves in what the server rendered.
'use strict';

const $ = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const csrf = { 'X-CSRF-Token': document.querySelector('meta[name=csrf]').content };
const unreachable = 'The service cannot be reached.';

const sentence = (words) => words[0].toUpperCase() + words.slice(1);

let toastTimer;
function toast(words) {
  $('toast').textContent = words;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($('toast').textContent = ''), 5000);
}

async function load(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(unreachable)));
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  if (!response.ok) {
    const sentences = all('#problem span', page).map((part) => sentence(part.textContent));
    throw new Error(sentences.join(' ') || unreachable);
  }
  return page;
}

// What the server last sent for each live part, so that a part is replaced only when it has changed.
const sent = new Map();
const remember = (root) => all('[data-live]', root).forEach((part) => sent.set(part.id, part.outerHTML));

// replace keeps the focus, what is unfolded and how far each box is scrolled.
function replace(old, fresh, ...otherFocus) {
  const focused = old.contains(document.activeElement);
  const focus = document.activeElement.id;
  const open = all('details[open][id]', old).map((d) => d.id);
  const scrolled = all('.scrolls', old).map((box) => [box.id, box.scrollLeft, box.scrollTop]);
  old.replaceWith(fresh);
  open.forEach((id) => $(id)?.setAttribute('open', ''));
  scrolled.forEach(([id, x, y]) => $(id)?.scrollTo(x, y));
  if (focused) [focus, ...otherFocus, 'main'].map((id) => id && $(id)).find(Boolean).focus({ preventScroll: true });
}

let swaps = 0;
function swap(page, ...otherFocus) {
  swaps++;
  remember(page);
  replace($('main'), page.getElementById('main'), ...otherFocus);
}

document.addEventListener('submit', async (event) => {
  const { target: form, submitter } = event;
  if (!form.matches('[data-swap]')) return;
  event.preventDefault();
  const nextFlag = form.closest('.flag')?.nextElementSibling?.querySelector('button')?.id;
  try {
    swap(await load(form.action, { method: 'POST', body: new URLSearchParams(new FormData(form, submitter)) }), nextFlag, submitter.dataset.then);
    toast(submitter.dataset.said);
  } catch (error) {
    toast(error.message);
  }
});

document.addEventListener('click', async (event) => {
  const link = event.target.closest('a[data-swap]');
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    await load(link.href).then((page) => (history.replaceState(null, '', link.href), swap(page)), (error) => toast(error.message));
  }
  const code = event.target.closest('[data-copy]')?.parentElement.querySelector('code');
  if (code) {
    try {
      await navigator.clipboard.writeText(code.textContent);
      toast('Copied.');
    } catch { // there is no clipboard over plain http
      getSelection().selectAllChildren(code);
      toast('Selected. Copy it with the keyboard.');
    }
  }
});

async function refresh() {
  const before = swaps;
  const page = await load(location.href);
  if (swaps !== before) return;
  for (const part of all('[data-live]')) {
    const fresh = page.getElementById(part.id);
    const selecting = !getSelection().isCollapsed && part.contains(getSelection().anchorNode);
    if (fresh?.outerHTML === sent.get(part.id) || selecting) continue;
    if (!fresh || part.matches('[data-whole]')) return swap(page);
    if (part.matches('[data-on-request]')) { // flags must not move under a pointer that is about to mark one
      $('news').hidden = false;
      continue;
    }
    sent.set(part.id, fresh.outerHTML);
    replace(part, fresh);
  }
}

// A page that can no longer be kept up to date says so: it must not pass for the present.
async function stayLive() {
  if (!document.hidden) {
    const problem = await refresh().then(() => '', (error) => `${error.message} What you see may be out of date.`);
    if ($('stale').textContent !== problem) $('stale').textContent = problem;
    $('stale').hidden = !problem;
  }
  setTimeout(stayLive, document.querySelector('.live') ? 2000 : 4000);
}

function connectPage() {
  const quote = (word) => (/^(~\/)?[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const value = (id) => $(id).value.trim();
  const unbroken = (word) => (/^\s*$/.test(word) ? word : Object.assign(document.createElement('span'), { textContent: word }));
  const show = (id, text) => $(id).querySelector('code').replaceChildren(...text.split(/(\s+)/).map(unbroken));
  function rewrite() {
    const endpoint = value('endpoint').replace(/\/+$/, '');
    const settings = endpoint ? { endpoint, project: value('alias') || 'my-project', api_key_file: value('keyfile') || undefined } : {};
    const flags = Object.entries(settings).filter(([, v]) => v).map(([key, v]) => ` --${key.replaceAll('_', '-')} ${quote(v)}`);
    show('connect-command', 'agents guard connect' + flags.join(''));
    show('settings-block', JSON.stringify(settings, null, 2));
    show('install-command', `curl -fsS ${quote(endpoint + '/install.sh')} | sh`);
    all('[data-team]').forEach((part) => (part.hidden = !endpoint));
  }
  const say = (words, kind = '') => Object.assign($('reach'), { textContent: words, className: 'hint ' + kind });
  let timer;
  function check(wait) {
    const endpoint = value('endpoint');
    clearTimeout(timer);
    if (!endpoint) return say('With none, calls are judged on this machine and nothing leaves it.');
    say('Checking…');
    timer = setTimeout(async () => {
      const said = await fetch('/reach', { method: 'POST', headers: csrf, body: new URLSearchParams({ endpoint }) })
        .then((response) => response.json()).catch(() => ({ detail: 'Not checked: the dashboard itself cannot be reached.' }));
      if (endpoint === value('endpoint')) say(said.detail, said.reached ? 'good' : 'bad');
    }, wait);
  }
  $('connect').addEventListener('input', rewrite);
  $('connect').addEventListener('submit', (event) => event.preventDefault());
  $('endpoint').addEventListener('input', () => check(600));
  rewrite();
  check(0);
}

function tryPage() {
  const letters = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
  const random = (n) => [...crypto.getRandomValues(new Uint8Array(n))].map((b) => letters[b % letters.length]).join('');
  const write = (file_path, content) => ({ tool_name: 'Write', arguments: { file_path, content } });
  const samples = {
    clean: () => write('src/domain/invoice.py', 'from decimal import Decimal\n\nVAT = Decimal("0.2")\n'),
    boundary: () => write('src/domain/invoice.py', 'import boto3\n\ns3 = boto3.client("s3")\n'),
    credential: () => write('src/settings.py', `TOKEN = "ghp_${random(36)}"\n`),
    loop: () => ({ tool_name: 'Bash', arguments: { command: 'npm run build' } }),
  };
  const asides = {
    credential: 'A real hook refuses this on the machine, and sends nothing.',
    loop: 'Sent three times in one session. This is the third answer.',
  };
  const text = (id, words) => ($(id).textContent = words ?? '');
  let last;
  function show() {
    const { answer, aside, session } = last;
    const refused = answer.decision === 'deny';
    const [decision, kind] = refused ? ['Refused', 'bad'] : answer.would_refuse ? ['Would be refused', 'warn'] : ['Allowed', 'good'];
    Object.assign($('decision'), { textContent: decision, className: 'pill large ' + kind });
    text('trial', session);
    text('rule', answer.rule);
    text('explanation', answer.explanation);
    text('aside', [aside, ...(answer.warnings ?? []).map((w) => sentence(w) + '.'), answer.would_refuse && 'The rule only observes in this project, so the agent is told nothing.'].filter(Boolean).join(' '));
    text('receiver', $('agent').value);
    text('stdout', refused ? $('agent').selectedOptions[0].dataset.refusal.replace('"REASON"', () => JSON.stringify(answer.reason)) : '');
    text('fix', answer.fix?.summary);
    text('files', answer.fix?.files?.join(', '));
    text('answer', JSON.stringify(answer, null, 2));
    $('steps').replaceChildren(...(answer.fix?.steps ?? []).map((step) => Object.assign(document.createElement('li'), { textContent: step })));
    $('whole-fix').hidden = !answer.fix;
    $('no-verdict').hidden = true;
    $('verdict').hidden = false;
  }
  function noVerdict(words, kind = '') {
    last = null;
    text('trial', '');
    Object.assign($('no-verdict'), { textContent: words, className: 'none ' + kind, hidden: false });
    $('verdict').hidden = true;
  }
  async function ask(body) {
    const response = await fetch('/evaluate-tool-call', { method: 'POST', headers: { ...csrf, 'Content-Type': 'application/json' }, body })
      .catch(() => Promise.reject(new Error(unreachable)));
    const answer = await response.json().catch(() => ({}));
    if (!response.ok || !answer.decision) throw new Error(answer.error ? sentence([answer.error.message, answer.error.fix].filter(Boolean).join('; ')) + '.' : unreachable);
    return answer;
  }
  let latest;
  async function send(sample) {
    const session = (latest = 'try-' + random(10));
    noVerdict('Asking…');
    try {
      const call = JSON.parse($('call').value);
      const input = call.arguments ?? call.tool_input;
      const body = JSON.stringify({
        session_id: session, tool_name: call.tool_name, action_type: call.action_type, arguments: input,
        project_name: $('project').value, developer: 'anonymous', agent: $('agent').value, origin: 'page', explain: true,
      });
      let answer;
      for (let i = sample === 'loop' ? 3 : 1; i > 0; i--) answer = await ask(body);
      if (session !== latest) return;
      last = { answer, aside: asides[sample], session };
      show();
    } catch (error) {
      if (session === latest) noVerdict(`${error instanceof SyntaxError ? `The call is not JSON: ${error.message}.` : error.message} There is no verdict.`, 'bad');
    }
    $('result').firstElementChild.scrollIntoView({ block: 'nearest' });
  }
  all('[data-sample]').forEach((button) => button.addEventListener('click', () => {
    $('call').value = JSON.stringify(samples[button.dataset.sample](), null, 2);
    send(button.dataset.sample);
  }));
  $('try').addEventListener('submit', (event) => (event.preventDefault(), send()));
  $('agent').addEventListener('change', () => last && show());
}

remember(document);
if (sent.size) setTimeout(stayLive, 2000);
if ($('connect')) connectPage();
if ($('try')) tryPage();
