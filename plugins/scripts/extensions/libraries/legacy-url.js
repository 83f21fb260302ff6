export { domainToASCII, domainToUnicode, format, parse, resolve, Url, urlToHttpOptions } from "unenv/node/url";
