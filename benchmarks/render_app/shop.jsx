// A shop that exists only in the browser: the server sends one empty page for every address.
import { lazy, Suspense } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Navigate, Route, Routes, useParams } from "react-router";
import { Data, NotFound } from "./data.jsx";

const Product = lazy(() => import("./product.jsx"));

function Listing({ from }) {
  return (
    <Data from={from}>
      {({ title, text, links }) => (
        <>
          <title>{title}</title>
          <h1>{title}</h1>
          <p>{text}</p>
          <ul>
            {links.map((to) => (
              <li key={to}>
                <Link to={to}>{to}</Link>
              </li>
            ))}
          </ul>
        </>
      )}
    </Data>
  );
}

const Category = () => <Listing from={`/api/category/${useParams().id}`} />;

createRoot(document.getElementById("root")).render(
  <BrowserRouter>
    <nav>
      <Link to="/">Home</Link> <Link to="/sale">Sale</Link> <Link to="/careers">Careers</Link>
    </nav>
    <main>
      <Suspense fallback="Loading…">
        <Routes>
          <Route path="/" element={<Listing from="/api/" />} />
          <Route path="/category/:id" element={<Category />} />
          <Route path="/product/:id" element={<Product />} />
          <Route path="/sale" element={<Navigate to="/category/0" replace />} />
          <Route path="*" element={<NotFound />} />
        </Routes>
      </Suspense>
    </main>
  </BrowserRouter>,
);
