import { useEffect, useState } from "react";

export const NotFound = () => (
  <>
    <title>Shop</title>
    <h1>Well, this is awkward</h1>
    <p>We searched every shelf and came back with bare hands.</p>
  </>
);

export function Data({ from, children }) {
  const [data, setData] = useState();
  useEffect(() => {
    fetch(from).then(async (answer) => setData(answer.ok ? await answer.json() : null));
  }, [from]);
  if (data === undefined) return "Loading…";
  return data ? children(data) : <NotFound />;
}
