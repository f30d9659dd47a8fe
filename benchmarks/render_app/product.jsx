import { useParams } from "react-router";
import { Data } from "./data.jsx";

export default function Product() {
  return (
    <Data from={`/api/product/${useParams().id}`}>
      {({ title, text }) => (
        <article>
          <title>{title}</title>
          <h1>{title}</h1>
          <p>{text}</p>
        </article>
      )}
    </Data>
  );
}
