// The controls that the panels share. This file is served joined to panel.js.

const PLAY_SECONDS = 10
const SLOWEST_LAYERS_A_SECOND = 0.8
const players = new WeakMap()

class Player {
  constructor(root) {
    this.root = root
    this.panels = []
    this.time = 0
    for (const part of ["play", "layer", "position", "edges", "zoom"]) this[part] = root.querySelector(`.${part}`)
    this.play.onclick = () => (this.frame ? this.pause(Math.round(this.time)) : this.start())
    this.layer.oninput = () => this.pause(this.layer.valueAsNumber)
    this.edges.onchange = this.zoom.onchange = () => this.draw()
    new ResizeObserver(() => this.draw()).observe(root)
  }

  // A rerun of the page sends the same runs again, and must not interrupt the playing.
  show(runs) {
    const shown = runs.map((run) => run.id).join()
    if (shown === this.shown) return this.draw()
    this.shown = shown
    const figures = runs.map(() => this.root.querySelector("template").content.firstElementChild.cloneNode(true))
    this.root.querySelector(".panels").replaceChildren(...figures)
    this.panels = runs.map((run, index) => new Panel(figures[index], run))
    this.depth = this.layer.max = Math.max(...this.panels.map((panel) => panel.depth))
    this.pause(0)
  }

  start() {
    const speed = Math.max(SLOWEST_LAYERS_A_SECOND, this.depth / PLAY_SECONDS)
    if (this.time >= this.depth) this.time = 0
    let before
    const advance = (now) => {
      this.time += (speed * Math.min(now - (before ?? now), 100)) / 1000
      before = now
      if (this.time >= this.depth || !this.root.isConnected) return this.pause(this.depth)
      this.draw()
      this.frame = requestAnimationFrame(advance)
    }
    this.frame = requestAnimationFrame(advance)
    this.play.textContent = "Pause"
  }

  pause(layer) {
    cancelAnimationFrame(this.frame)
    this.frame = null
    this.time = layer
    this.play.textContent = "Play"
    this.draw()
  }

  draw() {
    this.layer.value = Math.round(this.time)
    this.position.textContent = `Layer ${this.layer.value} of ${this.depth}`
    for (const panel of this.panels) panel.draw(this.time, { zoom: this.zoom.checked, edges: this.edges.checked })
  }
}

export default function ({ parentElement, data }) {
  const root = parentElement.querySelector(".player")
  if (!players.has(root)) players.set(root, new Player(root))
  players.get(root).show(data.panels)
}
