--
-- PostgreSQL database dump
--

\restrict dC1afOcbDOXcV5967MfSLcaxOztgdDiIgVx93JggHmeMF7hOOshDe4VZl4R9rB8

-- Dumped from database version 17.10
-- Dumped by pg_dump version 17.10

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: alembic_version; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);


--
-- Name: keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.keys (
    tenant_id character varying(32) NOT NULL,
    id character varying(32) NOT NULL,
    digest character varying(64) NOT NULL,
    name character varying(255) NOT NULL COLLATE pg_catalog."C",
    scopes json NOT NULL,
    managed boolean NOT NULL,
    created_at bigint NOT NULL
);


--
-- Name: referrers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.referrers (
    tenant_id character varying(32) NOT NULL,
    target_subject character varying(255) NOT NULL COLLATE pg_catalog."C",
    target_version integer NOT NULL,
    subject character varying(255) NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL
);


--
-- Name: revisions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.revisions (
    id integer NOT NULL,
    latest bigint NOT NULL,
    access bigint NOT NULL
);


--
-- Name: subject_settings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.subject_settings (
    tenant_id character varying(32) NOT NULL,
    subject character varying(255) NOT NULL COLLATE pg_catalog."C",
    compatibility character varying(32),
    managed boolean NOT NULL
);


--
-- Name: tenants; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tenants (
    id character varying(32) NOT NULL,
    name character varying(255) NOT NULL COLLATE pg_catalog."C",
    limits json NOT NULL,
    models json,
    cache_salt character varying(64) NOT NULL,
    managed boolean NOT NULL,
    compatibility character varying(32),
    last_schema_id integer NOT NULL,
    stored_versions integer NOT NULL
);


--
-- Name: usage; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.usage (
    day date NOT NULL,
    tenant_id character varying(32) NOT NULL,
    key_id character varying(32) NOT NULL,
    model character varying(255) NOT NULL COLLATE pg_catalog."C",
    writer character varying(32) NOT NULL,
    tenant character varying(255) NOT NULL COLLATE pg_catalog."C",
    requests bigint NOT NULL,
    prompt_tokens bigint NOT NULL,
    completion_tokens bigint NOT NULL
);


--
-- Name: versions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.versions (
    tenant_id character varying(32) NOT NULL,
    subject character varying(255) NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    schema_id integer NOT NULL,
    fingerprint character varying(64) NOT NULL,
    state character varying(8) NOT NULL,
    revision bigint NOT NULL,
    compatibility character varying(32),
    refs json NOT NULL,
    text text NOT NULL
);


--
-- Data for Name: alembic_version; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.alembic_version (version_num) FROM stdin;
0001
\.


--
-- Data for Name: keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.keys (tenant_id, id, digest, name, scopes, managed, created_at) FROM stdin;
c25e7f7f5080d428b37a8863c4f70033	key_02bbb11b039e09f7	73d0dc88fcd4670705b1ca3b83f107b242ed6b69f34efbaaf6cf62a9a09f0852	prod	["infer", "schemas"]	t	1798260668
c25e7f7f5080d428b37a8863c4f70033	key_2b37da2de0166ebf	eb24a57a5b50815fd72479b95da7682a835431e1ac3d3967425d152a10191fc4	réader	[]	f	1798260668
\.


--
-- Data for Name: referrers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.referrers (tenant_id, target_subject, target_version, subject, version) FROM stdin;
c25e7f7f5080d428b37a8863c4f70033	name	1	person	1
c25e7f7f5080d428b37a8863c4f70033	person	1	crew	1
\.


--
-- Data for Name: revisions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.revisions (id, latest, access) FROM stdin;
1	19	6
\.


--
-- Data for Name: subject_settings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.subject_settings (tenant_id, subject, compatibility, managed) FROM stdin;
c25e7f7f5080d428b37a8863c4f70033	invoice	NONE	f
c25e7f7f5080d428b37a8863c4f70033	pinned	\N	t
\.


--
-- Data for Name: tenants; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tenants (id, name, limits, models, cache_salt, managed, compatibility, last_schema_id, stored_versions) FROM stdin;
c25e7f7f5080d428b37a8863c4f70033	billing	{"requests_per_minute": 600, "tokens_per_minute": 1000000, "concurrent_requests": 8, "tokens_per_day": 10000000000, "schemas": 50}	["scripted"]	52d5960091ed060e39bded8d7e96ebd29b719b6ef1784874d479290dd3f1a26d	t	FULL	7	6
0b776d58124ddaa1e73a7fdb989e917b	default	{}	\N	24aa97354be417c7befc2a2ed4acd384eec7fd991eb4518c043a3911177a315c	f	\N	1	1
\.


--
-- Data for Name: usage; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.usage (day, tenant_id, key_id, model, writer, tenant, requests, prompt_tokens, completion_tokens) FROM stdin;
2026-12-26	c25e7f7f5080d428b37a8863c4f70033	key_02bbb11b039e09f7	scripted	7d56a3bfcf45af6eacd0c00ed1863570	billing	1	10	9
\.


--
-- Data for Name: versions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.versions (tenant_id, subject, version, schema_id, fingerprint, state, revision, compatibility, refs, text) FROM stdin;
c25e7f7f5080d428b37a8863c4f70033	name	1	1	2678d37dcb287fd0ba595c06e891e1ce78b0117f66313f079a5f9298e1c9877e	live	8	\N	[]	{\n\t"type": "string",\n  "description": "Zoë's \\"name\\""}
c25e7f7f5080d428b37a8863c4f70033	person	1	2	15cda93c85a28b9ee2d23b15eb4fa2281bea579a84527063a294324a45230778	live	9	\N	[["maskwright:name@1", "name", 1]]	{"type":"object","properties":{"name":{"$ref":"maskwright:name@1"},"age":{"type":"integer"}}}
c25e7f7f5080d428b37a8863c4f70033	crew	1	3	546a826d118229602ed821d031dba228be60112ce3e2371feb6aaebf0e45dc12	live	10	\N	[["p", "person", 1]]	{"items":{"$ref":"p"}}
c25e7f7f5080d428b37a8863c4f70033	invoice	1	4	b72533f9dc4d0697791df05365f07e9b38e66480023aeb3eef70f808174cef51	live	12	\N	[]	{"type":"object","properties":{"total":{"type":"string"}},"required":["total"]}
c25e7f7f5080d428b37a8863c4f70033	invoice	2	5	e99cf224884bc5f24cf82c184f0b73b7956bd610508f7444068d609cb7eeb1e2	deleted	15	\N	[]	{"type":"object","properties":{"sum":{"type":"string"}},"required":["sum"]}
c25e7f7f5080d428b37a8863c4f70033	invoice	3	6	025fcb80aaa251dcba1066b04181c275477546b9e8ebe673df4f5ebd5830eb60	purged	17	\N	[]	
c25e7f7f5080d428b37a8863c4f70033	pinned	7	7	e5a662a160de5b71283389a812312c7b314acce5e36359bc320477632e0044c7	live	18	BACKWARD	[]	{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}},"required":["z","a"]}
0b776d58124ddaa1e73a7fdb989e917b	name	1	1	f70d80a4c2a96c9d6be422f88634d69e67c1965ade3c18fa7926e9825b1478b2	live	19	\N	[]	{"type":"null"}
\.


--
-- Name: alembic_version alembic_version_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);


--
-- Name: keys keys_digest_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_digest_key UNIQUE (digest);


--
-- Name: keys keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (tenant_id, id);


--
-- Name: referrers referrers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.referrers
    ADD CONSTRAINT referrers_pkey PRIMARY KEY (tenant_id, target_subject, target_version, subject, version);


--
-- Name: revisions revisions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (id);


--
-- Name: subject_settings subject_settings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.subject_settings
    ADD CONSTRAINT subject_settings_pkey PRIMARY KEY (tenant_id, subject);


--
-- Name: tenants tenants_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_name_key UNIQUE (name);


--
-- Name: tenants tenants_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (id);


--
-- Name: usage usage_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (day, tenant_id, key_id, model, writer);


--
-- Name: versions versions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.versions
    ADD CONSTRAINT versions_pkey PRIMARY KEY (tenant_id, subject, version);


--
-- Name: versions_by_fingerprint; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX versions_by_fingerprint ON public.versions USING btree (fingerprint);


--
-- Name: versions_by_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX versions_by_id ON public.versions USING btree (tenant_id, schema_id);


--
-- Name: versions_by_revision; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX versions_by_revision ON public.versions USING btree (revision);


--
-- Name: keys keys_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenants(id) ON DELETE CASCADE;


--
-- Name: referrers referrers_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.referrers
    ADD CONSTRAINT referrers_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenants(id) ON DELETE CASCADE;


--
-- Name: subject_settings subject_settings_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.subject_settings
    ADD CONSTRAINT subject_settings_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenants(id) ON DELETE CASCADE;


--
-- Name: versions versions_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.versions
    ADD CONSTRAINT versions_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenants(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--

\unrestrict dC1afOcbDOXcV5967MfSLcaxOztgdDiIgVx93JggHmeMF7hOOshDe4VZl4R9rB8

