BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE keys (
	tenant_id VARCHAR(32) NOT NULL, 
	id VARCHAR(32) NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	scopes JSON NOT NULL, 
	managed BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (tenant_id, id), 
	FOREIGN KEY(tenant_id) REFERENCES tenants (id) ON DELETE CASCADE, 
	UNIQUE (digest)
);
INSERT INTO "keys" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','key_02bbb11b039e09f7','73d0dc88fcd4670705b1ca3b83f107b242ed6b69f34efbaaf6cf62a9a09f0852','prod','["infer", "schemas"]',1,1798260650);
INSERT INTO "keys" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','key_4dc66f2ccdb4c4a1','165dc3033fd0d6f6e2ce80ca03aa369c0a1e9835128c389a300af65a09537d17','réader','[]',0,1798260650);
CREATE TABLE referrers (
	tenant_id VARCHAR(32) NOT NULL, 
	target_subject VARCHAR(255) NOT NULL, 
	target_version INTEGER NOT NULL, 
	subject VARCHAR(255) NOT NULL, 
	version INTEGER NOT NULL, 
	PRIMARY KEY (tenant_id, target_subject, target_version, subject, version), 
	FOREIGN KEY(tenant_id) REFERENCES tenants (id) ON DELETE CASCADE
);
INSERT INTO "referrers" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','name',1,'person',1);
INSERT INTO "referrers" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','person',1,'crew',1);
CREATE TABLE revisions (
	id INTEGER NOT NULL, 
	latest BIGINT NOT NULL, 
	access BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "revisions" VALUES(1,19,6);
CREATE TABLE subject_settings (
	tenant_id VARCHAR(32) NOT NULL, 
	subject VARCHAR(255) NOT NULL, 
	compatibility VARCHAR(32), 
	managed BOOLEAN NOT NULL, 
	PRIMARY KEY (tenant_id, subject), 
	FOREIGN KEY(tenant_id) REFERENCES tenants (id) ON DELETE CASCADE
);
INSERT INTO "subject_settings" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','invoice','NONE',0);
INSERT INTO "subject_settings" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','pinned',NULL,1);
CREATE TABLE tenants (
	id VARCHAR(32) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	limits JSON NOT NULL, 
	models JSON, 
	cache_salt VARCHAR(64) NOT NULL, 
	managed BOOLEAN NOT NULL, 
	compatibility VARCHAR(32), 
	last_schema_id INTEGER NOT NULL, 
	stored_versions INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (name)
);
INSERT INTO "tenants" VALUES('ac417c6fd0743bff340538df1cef0e21','default','{}',NULL,'9d4f904ccbadc76f500d7816a1d4a453a7100bca3640052fd10827609f16bf21',0,NULL,1,1);
INSERT INTO "tenants" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','billing','{"requests_per_minute": 600, "tokens_per_minute": 1000000, "concurrent_requests": 8, "tokens_per_day": 10000000000, "schemas": 50}','["scripted"]','5fc2cff6e4a4d10cfb71adfd9ec7eaaa5163fb4397abbd7adb98db85e94ec6a7',1,'FULL',7,6);
CREATE TABLE usage (
	day DATE NOT NULL, 
	tenant_id VARCHAR(32) NOT NULL, 
	key_id VARCHAR(32) NOT NULL, 
	model VARCHAR(255) NOT NULL, 
	writer VARCHAR(32) NOT NULL, 
	tenant VARCHAR(255) NOT NULL, 
	requests BIGINT NOT NULL, 
	prompt_tokens BIGINT NOT NULL, 
	completion_tokens BIGINT NOT NULL, 
	PRIMARY KEY (day, tenant_id, key_id, model, writer)
);
INSERT INTO "usage" VALUES('2026-12-26','a8e7cfe4c5baefaf55f6a66e5cfeb993','key_02bbb11b039e09f7','scripted','639835f203a19b9feedf76da0e6029dc','billing',1,10,9);
CREATE TABLE versions (
	tenant_id VARCHAR(32) NOT NULL, 
	subject VARCHAR(255) NOT NULL, 
	version INTEGER NOT NULL, 
	schema_id INTEGER NOT NULL, 
	fingerprint VARCHAR(64) NOT NULL, 
	state VARCHAR(8) NOT NULL, 
	revision BIGINT NOT NULL, 
	compatibility VARCHAR(32), 
	refs JSON NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (tenant_id, subject, version), 
	FOREIGN KEY(tenant_id) REFERENCES tenants (id) ON DELETE CASCADE
);
INSERT INTO "versions" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','name',1,1,'8b4a0905fc70e9fed98585905ef7c0e7e7c52b8eb94f6976df7608c1accc8f27','live',8,NULL,'[]','{
	"type": "string",
  "description": "Zoë''s \"name\""}');
INSERT INTO "versions" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','person',1,2,'2b43565a2bbab31a2c9056398a34c733793e5644633eeb7d3d7a78e9ab5f82df','live',9,NULL,'[["maskwright:name@1", "name", 1]]','{"type":"object","properties":{"name":{"$ref":"maskwright:name@1"},"age":{"type":"integer"}}}');
INSERT INTO "versions" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','crew',1,3,'97c93d31e9e2fd66b192a20e86a80aeb5c69d6b3661d52411f6d5d18494e83e8','live',10,NULL,'[["p", "person", 1]]','{"items":{"$ref":"p"}}');
INSERT INTO "versions" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','invoice',1,4,'395cb8bc6af034fe05675e9810837fd0e34df92974b6ef022e262de608dc7988','live',12,NULL,'[]','{"type":"object","properties":{"total":{"type":"string"}},"required":["total"]}');
INSERT INTO "versions" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','invoice',2,5,'1f4fdc336fc7b61a0c7c8faf37041291cefcc8b5b9e19f87b8d07d3c2aabdccd','deleted',15,NULL,'[]','{"type":"object","properties":{"sum":{"type":"string"}},"required":["sum"]}');
INSERT INTO "versions" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','invoice',3,6,'74d93a9fb8926ca364397f49122a20aa600b7ccd2e930c6aac844b2f14237daf','purged',17,NULL,'[]','');
INSERT INTO "versions" VALUES('a8e7cfe4c5baefaf55f6a66e5cfeb993','pinned',7,7,'19c5168e72703a3ff0f8745ad0f088f4ea12816f7b63106890a2bd7670e0682e','live',18,'BACKWARD','[]','{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}},"required":["z","a"]}');
INSERT INTO "versions" VALUES('ac417c6fd0743bff340538df1cef0e21','name',1,1,'7d6bc66142dbfe8bc20c026aa1751070a4af41b42762aa468f8d9626360e3738','live',19,NULL,'[]','{"type":"null"}');
CREATE INDEX versions_by_id ON versions (tenant_id, schema_id);
CREATE INDEX versions_by_fingerprint ON versions (fingerprint);
CREATE INDEX versions_by_revision ON versions (revision);
COMMIT;
