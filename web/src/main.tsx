import { render } from "preact";
import "./styles/index.css";

render(<h1>pinion</h1>, document.body);
