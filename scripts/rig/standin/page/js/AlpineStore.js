import "/vendor/alpine.js"; // sets the global `Alpine`, and starts it

export function createStore(name, state) {
  Alpine.store(name, state);
  return Alpine.store(name);
}

export const getStore = (name) => Alpine.store(name);
