// Values that one side pushes, and the other awaits in a loop.
class Queue {
  #values = [];
  #end;
  #wake;

  push(value) {
    this.#values.push(value);
    this.#wake?.();
  }

  end(error) {
    this.#end ??= { error };
    this.#wake?.();
  }

  async *[Symbol.asyncIterator]() {
    while (this.#values.length > 0 || !this.#end) {
      if (this.#values.length > 0) yield* this.#values.splice(0);
      else {
        await new Promise((resolve) => {
          this.#wake = resolve;
        });
      }
    }
    if (this.#end.error) throw this.#end.error;
  }
}

module.exports = { Queue };
