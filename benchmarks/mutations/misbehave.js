// Runs first in each page of a web app. It strikes when the job's deciding control is clicked.
// What is still to come is kept in sessionStorage, since that click may load another page.
function misbehave(plan, changeOther) {
  const tell = path => {
    const request = new XMLHttpRequest();
    request.open('POST', `/__mutation/${path}`, false);
    request.send();
  };
  const toast = (text, seconds) => {
    const box = document.createElement('div');
    box.textContent = text;
    box.style = 'position: fixed; left: 10%; right: 10%; bottom: 90px; padding: 12px; z-index: 99999;'
      + 'background: #333; color: #fff';
    document.body.append(box);
    if (seconds) setTimeout(() => box.remove(), seconds * 1000);
  };
  const later = {
    rollback: saved => {
      localStorage.clear();
      Object.assign(localStorage, saved);
      tell('rollback');
      location.reload();
    },
    late_error: () => toast(plan.message),
    brief_error: () => toast(plan.message, plan.lasts),
    confirms: () => toast('Saved', plan.lasts),
    crash: () => document.body.replaceChildren(),  // The blank page that an uncaught error leaves.
  }[plan.behaviour];

  function resume() {
    const pending = JSON.parse(sessionStorage.pending ?? 'null');
    if (!pending) return;
    setTimeout(() => {
      delete sessionStorage.pending;
      later(pending.saved);
    }, pending.due - Date.now());
  }

  let passing = false;
  const click = control => {
    passing = true;
    control.click();
    passing = false;
  };
  addEventListener('click', event => {
    const control = event.target.closest(plan.control);
    if (passing || !control?.textContent.includes(plan.label)) return;
    if (later) {
      sessionStorage.pending = JSON.stringify({due: Date.now() + plan.delay * 1000, saved: {...localStorage}});
      if (!plan.loadsPage) resume();
    } else if (plan.behaviour !== 'prompt') {
      event.stopImmediatePropagation();
      event.preventDefault();
      if (plan.behaviour === 'slow') setTimeout(click, plan.delay * 1000, control);
      if (plan.behaviour === 'wrong_record') {
        const wrong = changeOther(control, plan.other);
        setTimeout(click, 0, wrong);
        if (!wrong) return;
      }
    }
    tell('struck');
  }, true);
  addEventListener('DOMContentLoaded', resume);
  if (plan.busy) setInterval(() => {}, 1000);
}
