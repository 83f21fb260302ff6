import { render } from "preact";
import { App } from "./app/App";
import { signInFromAddress } from "./app/sign-in";
import "./styles/index.css";

signInFromAddress();
addEventListener("hashchange", signInFromAddress);
render(<App />, document.body);
